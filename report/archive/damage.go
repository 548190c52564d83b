package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// ErrSetAside means that a file is damaged, and has a copy under unreadable/.
var ErrSetAside = errors.New("set aside")

// lost reports whether a file is missing or damaged, so that no later attempt or release will read it.
func lost(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || badContent(err) && !errors.Is(err, errNewer)
}

// keepUnreadable copies a file to a name that its content decides, so no other copy is lost.
func (a *Archive) keepUnreadable(ctx context.Context, name string) error {
	digest := sha256.New()
	if err := a.read(ctx, name, copyTo(digest)); err != nil {
		return err
	}
	stem, extension, _ := strings.Cut(path.Base(name), ".")
	err := a.copy(ctx, name, fmt.Sprintf("unreadable/%s-%x.%s", stem, digest.Sum(nil)[:8], extension), ifAbsent)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// setAside moves a damaged file to unreadable/, which frees its name.
func (a *Archive) setAside(ctx context.Context, name string) error {
	switch err := a.keepUnreadable(ctx, name); {
	case errors.Is(err, fs.ErrNotExist): // Another task was first.
		return nil
	case err != nil:
		return err
	}
	return a.remove(ctx, name)
}
