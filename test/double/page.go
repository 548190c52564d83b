package double

import (
	"encoding/base64"
	"fmt"
	"strconv"
)

// cursor is what a page token holds.
type cursor struct {
	page, offset int
	// afterEmpty marks the token of an EmptyPage, so that the list still ends when the fault is for good.
	afterEmpty bool
	invalid    bool
}

func (c cursor) token() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %d %t", c.page, c.offset, c.afterEmpty))
}

func parseCursor(token string) cursor {
	var c cursor
	if token == "" {
		return c
	}
	text, _ := base64.RawURLEncoding.DecodeString(token)
	if _, err := fmt.Sscanf(string(text), "%d %d %t", &c.page, &c.offset, &c.afterEmpty); err != nil || c.offset < 0 {
		return cursor{invalid: true}
	}
	return c
}

// pageSize returns what the client asks for in a query parameter, or else usual, within the fake server's cap.
func (c *call) pageSize(parameter string, usual int) int {
	size, _ := strconv.Atoi(c.Query.Get(parameter))
	if size <= 0 {
		size = usual
	}
	if c.settings.pageSize > 0 {
		size = min(size, c.settings.pageSize)
	}
	return size
}

// page cuts the call's page out of a list, and returns the next token. A size of zero means everything.
func page[T any](c *call, items []T, size int) ([]T, string) {
	at := c.cursor
	if c.Fault == EmptyPage {
		at.afterEmpty = true
		return nil, at.token()
	}
	items = items[min(at.offset, len(items)):]
	next := ""
	if size > 0 && len(items) > size {
		items, next = items[:size], cursor{page: at.page + 1, offset: at.offset + size}.token()
	}
	if c.Fault == RepeatedToken {
		next = at.token()
	}
	return items, next
}
