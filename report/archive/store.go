package archive

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// store holds files under slash-separated names.
type store interface {
	// open fails with fs.ErrNotExist when there is no such file.
	open(ctx context.Context, name string) (io.ReadCloser, error)
	// write keeps what fill wrote only if it returns nil. With ifAbsent, it fails
	// with fs.ErrExist when there is such a file.
	write(ctx context.Context, name string, mode writeMode, fill func(io.Writer) error) error
	// list returns the full names of all files below dir, which ends in a slash.
	list(ctx context.Context, dir string) ([]string, error)
	// remove succeeds when there is no such file.
	remove(ctx context.Context, name string) error
	close() error
}

type writeMode int

const (
	replace writeMode = iota
	ifAbsent
)

const bufferSize = 64 << 10

// contentError says that a file arrived, but does not hold what it should.
type contentError struct{ error }

func (e contentError) Unwrap() error { return e.error }

func badContent(err error) bool { return errors.As(err, new(contentError)) }

func (a *Archive) where(name string) string { return strings.TrimRight(a.out, "/") + "/" + name }

func (a *Archive) failed(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", action, a.where(name), err)
}

// read passes a file to use. An error of use is a contentError, unless the store broke off.
func (a *Archive) read(ctx context.Context, name string, use func(io.Reader) error) error {
	file, err := a.store.open(ctx, name)
	if err != nil {
		return a.failed("read", name, err)
	}
	defer func() { _ = file.Close() }()
	source := &watchedReader{Reader: file}
	err = use(bufio.NewReaderSize(source, bufferSize))
	switch {
	case err == nil:
		return nil
	case source.err != nil:
		return a.failed("read", name, source.err)
	}
	return a.failed("read", name, contentError{err})
}

// watchedReader remembers a failed read, which a decoder would report like a short file.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}

func (a *Archive) write(ctx context.Context, name string, mode writeMode, fill func(io.Writer) error) error {
	return a.failed("write", name, a.store.write(ctx, name, mode, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, bufferSize)
		if err := fill(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	}))
}

// ensure writes a file unless it is there already.
func (a *Archive) ensure(ctx context.Context, name string, fill func(io.Writer) error) error {
	if err := a.write(ctx, name, ifAbsent, fill); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (a *Archive) copy(ctx context.Context, from, to string, mode writeMode) error {
	return a.write(ctx, to, mode, func(w io.Writer) error { return a.read(ctx, from, copyTo(w)) })
}

func (a *Archive) list(ctx context.Context, dir string) ([]string, error) {
	names, err := a.store.list(ctx, dir)
	return names, a.failed("list", dir, err)
}

func (a *Archive) remove(ctx context.Context, name string) error {
	return a.failed("delete", name, a.store.remove(ctx, name))
}

func compressed(fill func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
		if err != nil {
			return err
		}
		if err := fill(zipped); err != nil {
			return err
		}
		return zipped.Close()
	}
}

func decompressed(use func(io.Reader) error) func(io.Reader) error {
	return func(r io.Reader) error {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return fmt.Errorf("not a gzip file: %w", err)
		}
		return use(unzipped)
	}
}

func copyTo(w io.Writer) func(io.Reader) error {
	return func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	}
}

func drain(r io.Reader) error { return copyTo(io.Discard)(r) }
