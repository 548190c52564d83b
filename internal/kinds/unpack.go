package kinds

import (
	"fmt"
	"reflect"
	"sync"
)

var sieves = sync.OnceValue(func() map[*Kind]sieve {
	all := map[*Kind]sieve{}
	for _, kind := range Listed {
		all[kind] = sieveFor(reflect.TypeOf(kind.New()).Elem(), true)
	}
	return all
})

// Unpacker turns the items of one list from protobuf into objects that are ready to be cut.
type Unpacker struct {
	*Kind
	sieve sieve
	// bases holds, by their message, objects with nothing but shared fields.
	bases       map[string]reflect.Value
	object      Object
	own, shared []byte
}

// NewUnpacker returns an Unpacker for one goroutine.
func (k *Kind) NewUnpacker() *Unpacker {
	return &Unpacker{Kind: k, sieve: sieves()[k], bases: map[string]reflect.Value{}, object: k.New()}
}

// ListKind returns the kind that a list of these objects declares.
func (k *Kind) ListKind() string { return k.Kind + "List" }

// Unpack returns an object that the next call overwrites.
func (u *Unpacker) Unpack(message []byte) (Object, error) {
	u.own, u.shared = u.own[:0], u.shared[:0]
	if err := u.sieve.split(message, &u.own, &u.shared); err != nil {
		return nil, err
	}
	base, ok := u.bases[string(u.shared)]
	if !ok {
		object := u.New()
		if err := unmarshal(object, u.shared); err != nil {
			return nil, err
		}
		base = reflect.ValueOf(object).Elem()
		u.bases[string(u.shared)] = base
	}
	reflect.ValueOf(u.object).Elem().Set(base)
	return u.object, unmarshal(u.object, u.own)
}

// unmarshal sets the fields that the message has, and leaves the others as they are.
func unmarshal(object Object, message []byte) error {
	target, ok := object.(interface{ Unmarshal([]byte) error })
	if !ok {
		return fmt.Errorf("a %T has no protobuf form", object)
	}
	return target.Unmarshal(message)
}
