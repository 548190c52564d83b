package kube

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// errNotKubernetes replaces a decoder's own error, which may quote environment values.
var errNotKubernetes = errors.New("the reply is not what a Kubernetes API server sends")

const protobufMagic = "k8s\x00"

// readers are large because HTTP/2 acknowledges every read of a body to the server.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// decodeList passes each item of a page to add, and returns the token of the next page.
func decodeList(kind *kinds.Unpacker, body io.Reader, add func(any) error) (next string, err error) {
	buffered := readers.Get().(*bufio.Reader)
	defer readers.Put(buffered)
	defer buffered.Reset(nil)
	buffered.Reset(body)
	if magic, _ := buffered.Peek(len(protobufMagic)); string(magic) == protobufMagic {
		_, _ = buffered.Discard(len(magic))
		return streamList(kind, buffered, add)
	}
	// Custom resources come in JSON, and so may any reply of a proxy in front of an API server.
	var list struct {
		Kind     string
		Metadata metav1.ListMeta
		Items    []json.RawMessage
	}
	if json.NewDecoder(buffered).Decode(&list) != nil || list.Kind != kind.ListKind() {
		return "", errNotKubernetes
	}
	for _, item := range list.Items {
		object := kind.New()
		if json.Unmarshal(item, object) != nil || add(object) != nil {
			return "", errNotKubernetes
		}
	}
	return list.Metadata.Continue, nil
}

// The field numbers in runtime.Unknown, which wraps every reply, and in every list.
const (
	envelopeType, envelopeContent = 1, 2
	listMetadata, listItem        = 1, 2
)

// streamList holds one item at a time. Client-go's decoder would hold the page twice, and all its items unpacked.
func streamList(kind *kinds.Unpacker, body *bufio.Reader, add func(any) error) (next string, err error) {
	var (
		declared runtime.TypeMeta
		listMeta metav1.ListMeta
		whole    bool
		buffer   bytes.Buffer
	)
	unpack := func(field io.Reader, unmarshal func([]byte) error) error {
		buffer.Reset()
		if _, err := buffer.ReadFrom(field); err != nil {
			return err
		}
		return unmarshal(buffer.Bytes())
	}
	addItem := func(message []byte) error {
		object, err := kind.Unpack(message)
		if err != nil {
			return err
		}
		return add(object)
	}
	err = eachField(body, func(number protowire.Number, field io.Reader) error {
		switch number {
		case envelopeType:
			return unpack(field, declared.Unmarshal)
		case envelopeContent:
			whole = true
			return eachField(bufio.NewReader(field), func(number protowire.Number, field io.Reader) error {
				switch number {
				case listMetadata:
					return unpack(field, listMeta.Unmarshal)
				case listItem:
					return unpack(field, addItem)
				}
				return nil
			})
		}
		return nil
	})
	if err != nil || !whole || declared.Kind != kind.ListKind() {
		return "", errNotKubernetes
	}
	return listMeta.Continue, nil
}

// eachField visits a message whose fields are all messages or strings. One that ends early is an error.
func eachField(message *bufio.Reader, visit func(protowire.Number, io.Reader) error) error {
	field := &io.LimitedReader{R: message}
	for {
		tag, err := binary.ReadUvarint(message)
		if errors.Is(err, io.EOF) {
			return nil
		}
		number, wireType := protowire.DecodeTag(tag)
		length, lengthErr := binary.ReadUvarint(message)
		if err != nil || lengthErr != nil || wireType != protowire.BytesType || length > call.MaxReply {
			return errNotKubernetes
		}
		field.N = int64(length)
		if err := visit(number, field); err != nil {
			return err
		}
		if _, err := message.Discard(int(field.N)); err != nil {
			return errNotKubernetes
		}
	}
}
