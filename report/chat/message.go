package chat

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/report/news"
)

const (
	// With these limits a message of four-byte characters stays under Google Chat's 32,000 bytes.
	listLines  = 6
	lineLength = 360
)

// message is the verdict, the outages, the news and the links, in the markup that Slack and Google Chat share.
func message(r *result.Result, links news.Links) string {
	d := digest.Of(r)
	var outages []string
	for _, alike := range digest.Alike(d.Sections[result.BrokenNow].Entries) {
		outages = append(outages, digest.Join(" · ", alike.Title(), alike.Where(), d.Marks(alike.Oldest()))+": "+alike[0].Findings[0].Summary)
	}
	// A new outage is in the first list already, in the same words.
	fresh := slices.DeleteFunc(d.News(), func(line string) bool { return slices.Contains(digest.UpTo(outages, listLines), line) })
	resolved := digest.Each(digest.Alike(d.ResolvedEntries), func(alike digest.Repeats) string { return alike.Title() + " · " + alike.Where() })
	return digest.Join("\n\n", "*fleetaudit: "+plain(d.Verdict())+"*",
		list("Broken now", outages), list("New or worse", fresh), list("Resolved", resolved),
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
