package audit

import "regexp"

// Hidden stands in for a secret.
const Hidden = "<hidden>"

var (
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|key|auth|private|sign|env$|opts$`)
	// secretValue finds a password in a URL, or among options.
	secretValue = regexp.MustCompile(`(?i)://[^/\s]*@|(pass|pwd|secret|token|credential|key|sig)[\w.-]*\s*[=:]|-----BEGIN`)
	// plainValue is what the scheduler's own settings with such names hold, as for a queue named "keys".
	plainValue = regexp.MustCompile(`^(-?\d{1,3}(\.\d+)?w?|true|false|RUNNING|STOPPED)?$`)
)

// Secret reports whether a property of the configuration looks as if it held a password or a key.
func Secret(name, value string) bool {
	return secretName.MatchString(name) && !plainValue.MatchString(value) || secretValue.MatchString(value)
}

// Shown returns a copy of some properties with the secrets hidden.
func Shown(properties map[string]string) map[string]string {
	shown := map[string]string{}
	for name, value := range properties {
		if shown[name] = value; Secret(name, value) {
			shown[name] = Hidden
		}
	}
	return shown
}
