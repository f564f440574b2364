package ipc

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// maxDirectives is RFC 2831's bound on a response, in bytes. A challenge is shorter.
	maxDirectives = 4096
	spaces        = " \t\r\n"
)

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(value string) string { return `"` + escaper.Replace(value) + `"` }

// parseDirectives reads the list of name=value that each message of DIGEST-MD5 is.
func parseDirectives(message []byte) (map[string]string, error) {
	if len(message) > maxDirectives {
		return nil, fmt.Errorf("a %s message has %d bytes, and the limit is %d", digestMechanism, len(message), maxDirectives)
	}
	directives, rest := map[string]string{}, string(message)
	for {
		if rest = strings.TrimLeft(rest, spaces+","); rest == "" {
			return directives, nil
		}
		name, after, found := strings.Cut(rest, "=")
		if !found {
			return nil, fmt.Errorf("a %s message has a directive without a value", digestMechanism)
		}
		name = strings.ToLower(strings.TrimRight(name, spaces))
		if _, repeated := directives[name]; repeated {
			return nil, fmt.Errorf("a %s message repeats the directive %q", digestMechanism, name)
		}
		value, after, err := cutValue(strings.TrimLeft(after, spaces))
		if err != nil {
			return nil, fmt.Errorf("in a %s message, the value of %q %w", digestMechanism, name, err)
		}
		directives[name], rest = value, after
	}
}

func cutValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, ",")
		return strings.TrimRight(value, spaces), rest, nil
	}
	var unquoted strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			if rest = strings.TrimLeft(text[i+1:], spaces); rest != "" && rest[0] != ',' {
				return "", "", errors.New("goes on after its closing quote")
			}
			return unquoted.String(), rest, nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted.WriteByte(text[i])
	}
	return "", "", errors.New("has no closing quote")
}
