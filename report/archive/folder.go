package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// folder is a store on a file system. What it creates is for its owner and group alone, like a snapshot.
type folder string

const (
	tempPrefix = ".fleetaudit-tmp-"
	// A temporary file left alone for this long belongs to a process that was killed.
	abandonedAfter = time.Hour
)

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, withoutPath(err)
	}
	return file, nil
}

func (f folder) write(ctx context.Context, name string, mode writeMode, fill func(io.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	path := f.path(name)
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		// Not wrapped: a dangling link gives fs.ErrExist, which here would mean that the file is stored.
		return errors.New(err.Error())
	}
	removeAbandoned(dir)
	temp, err := os.OpenFile(filepath.Join(dir, tempPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return withoutPath(err)
	}
	defer func() {
		_ = temp.Close()
		_ = os.Remove(temp.Name())
	}()
	if old, err := os.Stat(path); err == nil {
		_ = temp.Chmod(old.Mode().Perm() &^ 0o007) // not every file system has modes
	}
	if err := fill(temp); err != nil {
		return err
	}
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if mode == ifAbsent {
		if err := os.Link(temp.Name(), path); err == nil {
			return nil
		}
		// The name is taken, or there are no hard links here (FUSE, SMB) and a look has to do.
		if _, err := os.Lstat(path); err == nil {
			return fs.ErrExist
		}
	}
	return os.Rename(temp.Name(), path)
}

// withoutPath drops the file's name from an error, since the archive adds it.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (f folder) list(ctx context.Context, dir string) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(string(f)), strings.TrimSuffix(dir, "/"), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), "."):
			names = append(names, name)
		}
		return ctx.Err()
	})
	return names, err
}

func (f folder) remove(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return withoutPath(err)
	}
	return nil
}

func (folder) close() error { return nil }
