package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// drainWait matters only if a process outside the container was handed the pipe.
const drainWait = 5 * time.Second

// An output copies one stream from a pipe to a file. Were the command given
// the file itself, "> /dev/stdout" would truncate it, and nothing would cap it.
type output struct {
	// input is the command's end of the pipe.
	input  *os.File
	pipe   *os.File
	copied chan error
}

func capture(path string, spec *Spec) (*output, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	o := &output{copied: make(chan error, 1)}
	o.pipe, o.input, err = os.Pipe()
	if user := spec.Credential; err == nil && user != nil {
		// Opening /dev/stdout checks the permissions of the pipe.
		err = o.input.Chown(int(user.Uid), int(user.Gid))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	go func() { o.copied <- errors.Join(copyCapped(file, o.pipe, spec.OutputLimit), file.Close()) }()
	return o, nil
}

// copyCapped reads to the end whatever happens, so that the command neither blocks nor gets SIGPIPE.
func copyCapped(file io.Writer, pipe io.Reader, limit int64) error {
	_, err := io.Copy(file, io.LimitReader(pipe, limit))
	if err == nil {
		if excess, _ := io.CopyN(io.Discard, pipe, 1); excess > 0 {
			_, err = fmt.Fprintf(file, "\n[capstan: output beyond the limit of %d bytes was dropped]\n", limit)
		}
	}
	_, _ = io.Copy(io.Discard, pipe) // fails only at the deadline that finish sets
	return err
}

// finish waits for the last bytes, once the container's processes are gone.
func (o *output) finish() error {
	return errors.Join(o.pipe.SetReadDeadline(time.Now().Add(drainWait)), <-o.copied)
}
