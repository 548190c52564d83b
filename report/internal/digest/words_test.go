package digest

import (
	"testing"
)

func TestWords(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Number(0), "0"},
		{Number(999), "999"},
		{Number(-100), "-100"},
		{Number(1234567), "1,234,567"},
		{Count(1, "cluster"), "1 cluster"},
		{Count(1000, "cluster"), "1,000 clusters"},
		{Some([]string{"a", "b"}, 2), "a, b"},
		{Some([]string{"a", "b", "c"}, 1), "a and 2 more"},
		{Clip("äöü", 3), "äöü"},
		{Clip("äöüß", 3), "äöü…"},
		{Line(" a\r\n\tb "), "a b"},
		{Lines("a\n\tb\r\x1b[2J\u009b\u202e\xff"), "a\n\tb\ufffd\ufffd[2J\ufffd\ufffd\ufffd"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestTwoPricesHaveOnePrecision(t *testing.T) {
	for _, test := range []struct {
		from, least, to float64
		want            string
	}{{83, 16, 155.6, "83, 16 to 156"}, {1200, 99.5, 99.5, "1,200, 100"}, {8.3, 0, 15.56, "8.30, 15.56"}} {
		if from, to := prices(test.from, test.least, test.to); from+", "+to != test.want {
			t.Errorf("got %s and %s, want %s", from, to, test.want)
		}
	}
}
