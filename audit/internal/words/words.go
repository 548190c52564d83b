// Package words joins text as a sentence would.
package words

import (
	"fmt"
	"strings"
)

// MostListed is the most words that List shows.
const MostListed = 5

// List joins words as a sentence would, and cuts a long list short.
func List(items []string) string {
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > MostListed:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:MostListed-1], ", "), n-MostListed+1)
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}
