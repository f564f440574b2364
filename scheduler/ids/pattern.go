package ids

import "regexp"

// Pattern is what a name must look like.
type Pattern struct {
	shape   *regexp.Regexp
	longest int
}

// NewPattern keeps the length in bytes apart from the shape, since a counted repeat takes milliseconds to compile, at every start of the program.
func NewPattern(shape string, longest int) Pattern {
	return Pattern{regexp.MustCompile(shape), longest}
}

// MatchString reports whether a name has the shape, and is short enough.
func (p Pattern) MatchString(name string) bool {
	return len(name) <= p.longest && p.shape.MatchString(name)
}
