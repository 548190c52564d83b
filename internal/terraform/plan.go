package terraform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	tfjson "github.com/hashicorp/terraform-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is the most that a plan may hold.
const maxBytes = 128 << 20

const showHint = "give what terraform show -json PLANFILE prints"

// plan is tfjson.Plan without the bulk that is not read, and with the keys that give Terraform's other outputs away.
type plan struct {
	FormatVersion string                           `json:"format_version"`
	Errored       bool                             `json:"errored"`
	Changes       []*tfjson.ResourceChange         `json:"resource_changes"`
	Deferred      []*tfjson.DeferredResourceChange `json:"deferred_changes"`
	Config        tfjson.Config                    `json:"configuration"`
	Variables     map[string]tfjson.PlanVariable   `json:"variables"`
	Relevant      []tfjson.ResourceAttribute       `json:"relevant_attributes"`
	Prior         struct {
		Values tfjson.StateValues `json:"values"`
	} `json:"prior_state"`

	PlannedValues *struct{} `json:"planned_values"`
	Lineage       *string   `json:"lineage"`
	LogLevel      *string   `json:"@level"`
}

// parse quotes nothing of its input in an error.
func parse(from io.Reader) (*plan, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxBytes:
		return nil, fmt.Errorf("a plan may hold at most %d MiB: plan a part of it, with -target", maxBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, errors.New("this is a binary plan file: " + showHint)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	p, decoder := &plan{}, json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(p); err != nil {
		return nil, malformed(data, err)
	}
	isPlan := p.PlannedValues != nil || p.Changes != nil
	switch rest := bytes.TrimSpace(data[decoder.InputOffset():]); {
	case p.LogLevel != nil:
		return nil, errors.New("this is the log of terraform plan -json, not a plan: " + showHint)
	case p.Errored:
		return nil, errors.New("this plan errored, so it lacks some of its changes: fix what terraform plan reports")
	case !isPlan && (p.FormatVersion != "" || p.Lineage != nil):
		return nil, errors.New("this is Terraform's state, not a plan: " + showHint)
	case !isPlan:
		return nil, errors.New("this is not a Terraform plan: " + showHint)
	case (&tfjson.Plan{FormatVersion: p.FormatVersion}).Validate() != nil:
		return nil, fmt.Errorf("format_version must be %s", tfjson.PlanFormatVersionConstraints)
	case len(rest) > 0:
		return nil, fmt.Errorf("line %d: more follows the plan: give one plan and nothing else", lineAt(data, int64(bytes.LastIndex(data, rest))))
	}
	for i, c := range p.Changes {
		if c == nil || c.Address == "" || c.Type == "" || c.Change == nil || len(c.Change.Actions) == 0 {
			return nil, fmt.Errorf("resource_changes[%d] lacks its address, type or change.actions", i)
		}
	}
	return p, nil
}

func malformed(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: this is not JSON: %s", lineAt(data, syntax.Offset-1), showHint)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%s has the wrong type for a Terraform plan", wrong.Field)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty: did the command that wrote it fail?")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the JSON is cut short", lineAt(data, int64(len(data))-1))
	}
	return errors.New("this is not a Terraform plan: " + showHint)
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:max(0, min(offset, int64(len(data))))], []byte("\n"))
}
