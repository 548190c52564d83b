package chat

import (
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/report/news"
)

const (
	// With these limits a message of four-byte characters stays under Google Chat's 32,000 bytes.
	listLines  = 8
	lineLength = 300
)

// message is the verdict, the outages, the news and the links, in the markup that Slack and Google Chat share.
func message(r *result.Result, links news.Links) string {
	d := digest.Of(r)
	var outages, fresh []string
	for _, f := range digest.Pointers(r.Findings) {
		switch line := digest.Place(f.Place) + ": " + f.Summary; {
		case f.Urgency() == result.BrokenNow:
			outages = append(outages, line)
		case f.IsNews():
			fresh = append(fresh, line)
		}
	}
	return digest.Join("\n\n", "*fleetaudit: "+plain(d.Verdict())+"*", list("Broken now", outages), list("News", fresh),
		digest.Join(" · ", link(links.Report, "Full report"), link(links.Dashboard, "Dashboard")))
}

func list(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	shown, more := digest.First(lines, listLines)
	text := "*" + title + "*"
	for _, line := range shown {
		text += "\n• " + plain(line)
	}
	if more > 0 {
		text += "\n… and " + digest.Number(more) + " more"
	}
	return text
}

func link(address, label string) string {
	if address == "" {
		return ""
	}
	return "<" + address + "|" + label + ">"
}

// lookalikes stand in for the characters that make mentions, links and formatting. Google Chat has no way to escape them.
var lookalikes = strings.NewReplacer("<", "‹", ">", "›", "&", "＆", "*", "∗", "`", "'", "~", "∼", "@", "＠", "://", ":∕∕")

// plain keeps a tenant's text from pinging a channel or passing for a link.
func plain(text string) string { return lookalikes.Replace(digest.Clip(text, lineLength)) }
