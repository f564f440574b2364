package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"testing"
	"testing/synctest"
	"time"
)

func TestABundleIsNotDatedAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(900 * time.Millisecond)
		var packed bytes.Buffer
		if err := (&bundle{files: map[string]*bytes.Buffer{"empty": {}}}).pack(&packed); err != nil {
			t.Fatal(err)
		}
		unpacked, err := gzip.NewReader(&packed)
		if err != nil {
			t.Fatal(err)
		}
		if header, err := tar.NewReader(unpacked).Next(); err != nil || header.ModTime.After(time.Now()) {
			t.Errorf("at %v the header is %+v, with error %v", time.Now(), header, err)
		}
	})
}
