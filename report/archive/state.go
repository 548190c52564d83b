package archive

import (
	"context"
	"io"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// State keeps small files for one scope from run to run, such as what each recipient was told.
type State struct {
	*Archive
	scope result.Scope
}

// State returns the state of a run's scope.
func (a *Archive) State(run result.Run) *State { return &State{a, run.Scope} }

// ReadState returns what WriteState kept, or nil when that is absent or damaged.
// Until a scope writes a key, it reads that of the scope which it branched from.
func (s *State) ReadState(ctx context.Context, key string) ([]byte, error) {
	for _, scope := range []string{s.scope.Key, s.scope.BranchedFrom} {
		if scope == "" {
			continue
		}
		var data []byte
		err := s.read(ctx, stateFile(scope, key), decompressed(func(r io.Reader) (err error) {
			data, err = io.ReadAll(r)
			return err
		}))
		if !lost(err) {
			return data, err
		}
	}
	return nil, nil
}

// WriteState replaces what is kept under the key. The first release's results name no scope, and keep nothing.
func (s *State) WriteState(ctx context.Context, key string, data []byte) error {
	if s.scope.Key == "" {
		return nil
	}
	return s.write(ctx, stateFile(s.scope.Key, key), replace, compressed(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
}
