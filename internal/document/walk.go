package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// collections are the fields in which list replies hold their items.
var collections = []string{"items", "clusters", "accounts", "projects", "folders", "roles"}

// walker descends through lists token by token, so that only one object is in memory at a time.
type walker struct {
	visit   func(*Object) error
	top     *List
	lists   []*List
	decoder *json.Decoder
	input   io.Reader
	read    int64
	// entries counts the objects and lists of the file.
	entries int
	// faultAt is the offset of what caused an error.
	faultAt int64
	// held has the items of a typed list whose kind is written after them.
	held map[*List][]placed
	// text is set when the input is in memory. Its first counted bytes end on this line.
	text          []byte
	counted, line int
}

type placed struct {
	object *Object
	offset int64
}

// Read feeds the decoder, and stops it from buffering an endless value. It fills p,
// because the decoder scans a run of white space anew after each read.
func (w *walker) Read(p []byte) (int, error) {
	if w.read-w.decoder.InputOffset() > maxObjectBytes {
		return 0, errFieldBytes
	}
	n, err := io.ReadFull(w.input, p[:min(len(p), maxObjectBytes/4)])
	w.read += int64(n)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return n, nil
	}
	return n, err
}

func (w *walker) json(input io.Reader) error {
	w.input, w.read, w.faultAt, w.held = input, 0, -1, map[*List][]placed{}
	w.decoder = json.NewDecoder(w)
	w.decoder.UseNumber()
	for {
		token, err := w.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = w.value(token, w.top, 0)
		}
		if err != nil {
			return w.locate(err)
		}
	}
}

// inMemory walks JSON that starts on a line, and returns the line of an error.
func (w *walker) inMemory(text []byte, line int) (int, error) {
	w.text, w.counted, w.line = text, 0, line
	if err := w.json(bytes.NewReader(text)); err != nil {
		return line + bytes.Count(text[:max(w.faultAt, 0)], []byte("\n")), err
	}
	return 0, nil
}

// lineAfter returns the line of what follows an offset. Offsets must come in order.
func (w *walker) lineAfter(offset int64) int {
	if w.text == nil {
		return 0
	}
	next := len(w.text) - len(bytes.TrimLeft(w.text[offset:], " \t\r\n"))
	w.line, w.counted = w.line+bytes.Count(w.text[w.counted:next], []byte("\n")), next
	return w.line
}

// locate sets faultAt, unless a visitor's error has.
func (w *walker) locate(err error) error {
	if w.faultAt >= 0 {
		return err
	}
	w.faultAt = w.decoder.InputOffset()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		w.faultAt = w.read - 1
		return errors.New("the JSON ends too soon")
	}
	// The decoder stands at the start of the broken value. Scanning that alone gives the offset inside it.
	var inside *json.SyntaxError
	if errors.As(json.NewDecoder(w.decoder.Buffered()).Decode(new(json.RawMessage)), &inside) && inside.Error() == err.Error() {
		w.faultAt += inside.Offset - 1
	}
	return err
}

// value walks the value that begins with the token.
func (w *walker) value(token json.Token, in *List, depth int) error {
	if depth > maxListNesting {
		return errListNesting
	}
	if w.entries++; w.entries > maxEntries {
		return errEntries
	}
	switch token {
	case json.Delim('['):
		list := &List{}
		w.lists = append(w.lists, list)
		if err := w.elements(list, depth); err != nil {
			return err
		}
		return w.release(list)
	case json.Delim('{'):
		return w.object(in, depth)
	}
	return nil
}

// elements walks the rest of an array.
func (w *walker) elements(list *List, depth int) error {
	for {
		token, err := w.decoder.Token()
		if err != nil || token == json.Delim(']') {
			return err
		}
		if err := w.value(token, list, depth+1); err != nil {
			return err
		}
	}
}

// members calls each with every key in the rest of an object. Each must consume the value.
func (w *walker) members(each func(key string) error) error {
	for {
		token, err := w.decoder.Token()
		key, ok := token.(string)
		if err != nil || !ok {
			return err
		}
		if err := each(key); err != nil {
			return err
		}
	}
}

func (w *walker) object(in *List, depth int) error {
	start := w.decoder.InputOffset()
	self, isList, line := &List{}, false, w.lineAfter(start)
	err := w.members(func(key string) error {
		if slices.Contains(collections, key) {
			isList = true
			return w.collection(self, depth+1)
		}
		var raw json.RawMessage
		err := w.decoder.Decode(&raw)
		self.fields, self.size = append(self.fields, field{key, raw}), self.size+len(key)+len(raw)+len(`"":,`)
		switch {
		case self.size > maxObjectBytes:
			return errObjectBytes
		case len(self.fields) > maxObjectValues:
			return errObjectValues
		}
		return err
	})
	if err != nil {
		return err
	}
	if isList {
		w.lists = append(w.lists, self)
		return w.release(self)
	}
	object := placed{&Object{In: in, Line: line, fields: self.fields, size: self.size}, start}
	if w.text != nil {
		object.object.Members = bytes.TrimSpace(w.text[start:w.decoder.InputOffset()])
	}
	in.length++
	if !in.topLevel && self.Field("kind") == nil && self.Field("metadata") != nil && (in.Field("kind") == nil || in.Field("apiVersion") == nil) {
		w.held[in] = append(w.held[in], object)
		return nil
	}
	return w.emit(object)
}

// collection walks a reply's items: an array, or an aggregated list's map of scopes.
func (w *walker) collection(list *List, depth int) error {
	return w.either(list, depth, func(scope string) error {
		return w.either(list, depth, func(key string) error {
			if key != "warning" {
				return w.either(list, depth, func(string) error { return w.decoder.Decode(new(json.RawMessage)) })
			}
			var raw json.RawMessage
			var warning struct{ Code string }
			if err := w.decoder.Decode(&raw); err != nil {
				return err
			}
			if json.Unmarshal(raw, &warning) == nil {
				if list.Warnings == nil {
					list.Warnings = map[string]string{}
				}
				list.Warnings[scope] = warning.Code
			}
			return nil
		})
	})
}

// either walks the next value: an array's elements join the list, and an object's keys go to member.
func (w *walker) either(list *List, depth int, member func(key string) error) error {
	token, err := w.decoder.Token()
	switch token {
	case json.Delim('['):
		return w.elements(list, depth)
	case json.Delim('{'):
		return w.members(member)
	}
	return err
}

func (w *walker) release(list *List) error {
	for _, object := range w.held[list] {
		if err := w.emit(object); err != nil {
			return err
		}
	}
	delete(w.held, list)
	return nil
}

func (w *walker) emit(p placed) error {
	err := w.visit(p.object)
	if err != nil {
		w.faultAt = p.offset
	}
	return err
}
