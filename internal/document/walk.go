package document

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// collections are the fields in which list replies hold their items.
var collections = []string{"items", "clusters", "accounts", "projects", "folders", "roles", "assets", "timeSeries", "quotaInfos"}

// walker descends through lists token by token, so that only one object is in memory at a time.
type walker struct {
	visit   func(*Object) error
	top     *List
	lists   []*List
	decoder *jsontext.Decoder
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

func newWalker(visit func(*Object) error) *walker {
	return &walker{visit: visit, top: &List{topLevel: true}, held: map[*List][]placed{}}
}

// Read feeds the decoder, and stops it from buffering an endless value.
func (w *walker) Read(p []byte) (int, error) {
	if w.read-w.decoder.InputOffset() > maxObjectBytes {
		return 0, errObjectBytes
	}
	n, err := w.input.Read(p)
	w.read += int64(n)
	return n, err
}

// json walks a stream of values. With an error it sets faultAt.
func (w *walker) json(input io.Reader) (err error) {
	w.input, w.read, w.faultAt, w.decoder = input, 0, -1, jsontext.NewDecoder(w, lenient)
	for err == nil {
		err = w.value(w.top, 0)
	}
	if w.faultAt >= 0 {
		return err
	}
	w.faultAt = w.decoder.InputOffset()
	switch syntax, ok := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, errObjectBytes):
		return errObjectBytes
	case errors.Is(err, io.ErrUnexpectedEOF):
		w.faultAt, err = w.read-1, errors.New("the JSON ends too soon")
	case ok:
		w.faultAt, err = syntax.ByteOffset, syntax.Err
	}
	return err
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

// value walks the next value.
func (w *walker) value(in *List, depth int) error {
	if depth > maxListNesting {
		return errListNesting
	}
	if w.entries++; w.entries > maxEntries {
		return errEntries
	}
	switch token, err := w.decoder.ReadToken(); token.Kind() {
	case '[':
		list := &List{}
		if err := w.elements(list, depth); err != nil {
			return err
		}
		return w.release(list)
	case '{':
		return w.object(in, depth)
	default:
		return err
	}
}

// elements walks the rest of an array.
func (w *walker) elements(list *List, depth int) error {
	for w.decoder.PeekKind() != ']' {
		if err := w.value(list, depth+1); err != nil {
			return err
		}
	}
	_, err := w.decoder.ReadToken()
	return err
}

// eachMember calls visit with every key in the rest of an object. It must consume the value.
func eachMember(decoder *jsontext.Decoder, visit func(key string) error) error {
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := visit(token.String()); err != nil {
			return err
		}
	}
}

func (w *walker) object(in *List, depth int) error {
	start := w.decoder.InputOffset()
	self, isList := &List{Object: Object{In: in, Line: w.lineAfter(start)}}, false
	err := eachMember(w.decoder, func(key string) error {
		if slices.Contains(collections, key) {
			isList = true
			return w.collection(self, depth+1)
		}
		value, err := w.decoder.ReadValue()
		switch self.add(key, value); {
		case len(self.text) > maxObjectBytes:
			return errObjectBytes
		case len(self.fields) > maxObjectValues:
			return errObjectValues
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case isList:
		return w.release(self)
	case w.text != nil:
		self.Members = bytes.TrimSpace(w.text[start:w.decoder.InputOffset()])
	}
	in.length++
	if !in.topLevel && self.Field("kind") == nil && self.Field("metadata") != nil && (in.Field("kind") == nil || in.Field("apiVersion") == nil) {
		w.held[in] = append(w.held[in], placed{&self.Object, start})
		return nil
	}
	return w.emit(placed{&self.Object, start})
}

// collection walks a reply's items: an array, or an aggregated list's map of scopes.
func (w *walker) collection(list *List, depth int) error {
	return w.either(list, depth, func(scope string) error {
		return w.either(list, depth, func(key string) error {
			return w.either(list, depth, func(inner string) error {
				value, err := w.decoder.ReadValue()
				if key == "warning" && inner == "code" {
					list.Warnings = append(list.Warnings, Warning{scope, string(bytes.Trim(value, `"`))})
				}
				return err
			})
		})
	})
}

// either walks the next value: an array's elements join the list, and an object's keys go to member.
func (w *walker) either(list *List, depth int, member func(key string) error) error {
	switch token, err := w.decoder.ReadToken(); token.Kind() {
	case '[':
		return w.elements(list, depth)
	case '{':
		return eachMember(w.decoder, member)
	default:
		return err
	}
}

// release ends a list.
func (w *walker) release(list *List) error {
	w.lists = append(w.lists, list)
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
