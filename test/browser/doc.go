// Package browser drives the web console in headless Chromium, against real clusters on loopback.
//
// With CAPSTAN_SCREENSHOTS set to a folder, the tests leave pictures of the pages there.
package browser
