package bqdouble

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"strconv"

	bq "google.golang.org/api/bigquery/v2"
)

// Every chunk but the last is a multiple of this.
const chunkUnit = 256 << 10

var contentRange = regexp.MustCompile(`^bytes (?:(\d+)-(\d+)|\*)/(\d+|\*)$`)

// upload is a load job whose rows are arriving.
type upload struct {
	job      *bq.Job
	jobError string
	// size counts the bytes received. They are in data, unless their lines were only counted.
	size, counted int
	countOnly     bool
	data          []byte
	// outcome is set by the last chunk, and is the reply to any later request.
	outcome func() (any, *refusal)
}

func (u *upload) receive(data []byte) {
	u.size += len(data)
	if u.countOnly {
		u.counted += bytes.Count(data, []byte("\n"))
	} else {
		u.data = append(u.data, data...)
	}
}

func (c *call) splitMultipart() *refusal {
	if c.URL.Query().Get("uploadType") != "multipart" {
		return nil
	}
	mediaType, params, err := mime.ParseMediaType(c.Header.Get("Content-Type"))
	if err != nil || mediaType != "multipart/related" {
		return invalid("A multipart upload is multipart/related.")
	}
	reader := multipart.NewReader(bytes.NewReader(c.body), params["boundary"])
	for _, into := range []*[]byte{&c.body, &c.media} {
		part, err := reader.NextPart()
		if err == nil {
			*into, err = io.ReadAll(part)
		}
		if err != nil {
			return invalid("A multipart upload has two parts: %v.", err)
		}
	}
	if _, err := reader.NextPart(); err != io.EOF {
		return invalid("A multipart upload has two parts.")
	}
	return nil
}

func (s *Server) insertLoad(c *call) (any, *refusal) {
	job, refused := s.decodeJob(c)
	if refused != nil {
		return nil, refused
	}
	if destinationOf(job) == nil {
		return nil, invalid("An upload needs a load job with a destination table.")
	}
	u := &upload{job: job, jobError: c.fault.JobError, countOnly: s.countOnly}
	switch c.URL.Query().Get("uploadType") {
	case "multipart":
		u.receive(c.media)
		return s.startLoad(u)
	case "resumable":
		c.replyHeader.Set("Location", fmt.Sprintf("http://%s%s/%d", c.Host, c.URL.Path, len(s.uploads)))
		s.uploads = append(s.uploads, u)
		return struct{}{}, nil
	}
	return nil, invalid("uploadType is multipart or resumable.")
}

func (s *Server) session(c *call) *upload {
	if i, err := strconv.Atoi(c.PathValue("upload")); err == nil && i >= 0 && i < len(s.uploads) {
		return s.uploads[i]
	}
	return nil
}

func (s *Server) uploadChunk(c *call) (any, *refusal) {
	u := s.session(c)
	match := contentRange.FindStringSubmatch(c.Header.Get("Content-Range"))
	switch {
	case u == nil:
		return nil, notFound("Upload", c.PathValue("upload"))
	case u.outcome != nil:
		return u.outcome()
	case match == nil:
		return nil, invalid("Invalid Content-Range.")
	}
	first, last := u.size, u.size-1
	if match[1] != "" {
		first, _ = strconv.Atoi(match[1])
		last, _ = strconv.Atoi(match[2])
	}
	total, err := strconv.Atoi(match[3])
	final := err == nil && total == last+1
	if first > u.size || last-first+1 != len(c.body) || !final && len(c.body)%chunkUnit != 0 {
		return nil, invalid("%d bytes as %s do not fit an upload that has %d.", len(c.body), match[0], u.size)
	}
	u.receive(c.body[min(u.size-first, len(c.body)):]) // bytes that are sent again are passed over
	u.jobError = cmp.Or(u.jobError, c.fault.JobError)
	if final {
		reply, refused := s.startLoad(u)
		u.data, u.outcome = nil, func() (any, *refusal) { return reply, refused }
		return u.outcome()
	}
	if u.size > 0 {
		c.replyHeader.Set("Range", fmt.Sprintf("bytes=0-%d", u.size-1))
	}
	if c.Header.Get("X-GUploader-No-308") != "yes" {
		return nil, refuse(http.StatusPermanentRedirect, "resumeIncomplete", "Resume Incomplete")
	}
	c.replyHeader.Set("X-Http-Status-Code-Override", "308")
	return struct{}{}, nil
}
