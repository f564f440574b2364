package main

import "testing"

func TestConsoleURLsAreWrittenAsOrigins(t *testing.T) {
	for given, want := range map[string]string{
		"https://S1.Example:443/": "https://s1.example", "https://[fd00::1]:7443": "https://[fd00::1]:7443", "http://localhost:8080": "http://localhost:8080",
		"http://s1.example": "", "s1.example:7443": "", "https://s1.example/console": "", "https://a; script-src *": "", "https://ana@s1.example": "",
	} {
		if got, err := parseOrigin(given); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", given, got, err, want)
		}
	}
}
