package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s *Server) transport() (_ sdk.Transport, err error) {
	if s.URL != "" {
		url := s.expand(s.URL, &err)
		return &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: s}, DisableStandaloneSSE: true}, err
	}
	life, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, s.expand(s.Command, &err))
	killRest := ownGroup(cmd)
	s.stop = sync.OnceFunc(func() { end(); _ = cmd.Wait(); killRest() })
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Dir, slices.Clone(s.Environ), time.Second
	for _, arg := range s.Args {
		cmd.Args = append(cmd.Args, s.expand(arg, &err))
	}
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+s.expand(value, &err))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(err, inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Cancel = in.Close
	return &sdk.IOTransport{Reader: metered{out, &s.read}, Writer: in}, cmd.Start()
}

// expand replaces ${VAR} and ${VAR:-default}. It sets *err if a variable is missing.
func (s *Server) expand(text string, err *error) string {
	return regexp.MustCompile(`\$\{\w+(:-[^}]*)?\}`).ReplaceAllStringFunc(text, func(use string) string {
		name, fallback, optional := strings.Cut(use[2:len(use)-1], ":-")
		if i := slices.IndexFunc(s.Environ, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }); i >= 0 {
			return cmp.Or(s.Environ[i][len(name)+1:], fallback)
		} else if !optional {
			*err = fmt.Errorf("it needs the variable %s, which is not set or holds a secret of your settings", name)
		}
		return fallback
	})
}

// explain gives an error with the URL as it was written, since a variable in it may hold a token.
func (s *Server) explain(err error) string {
	return strings.ReplaceAll(err.Error(), s.expand(s.URL, new(error)), s.URL)
}

// RoundTrip adds the headers, and follows no redirect to another origin, which would get them and the arguments.
func (s *Server) RoundTrip(r *http.Request) (response *http.Response, err error) {
	if from := r.Response; from != nil && (from.Request.URL.Host != r.URL.Host || from.Request.URL.Scheme != r.URL.Scheme) {
		return nil, errors.New("it redirects to another host")
	}
	r = r.Clone(r.Context())
	for name, value := range s.Headers {
		if r.Header.Set(name, s.expand(value, &err)); err != nil {
			return nil, err
		}
	}
	if response, err = http.DefaultTransport.RoundTrip(r); err == nil {
		response.Body = metered{response.Body, &s.read}
	}
	return response, err
}

// metered bounds memory: the SDK limits neither a JSON body, nor a list's pages, nor its queue of a server's requests.
type metered struct {
	io.ReadCloser
	read *atomic.Int64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.read.Add(int64(n)) > 8<<20 {
		return 0, errors.New("it sent more than 8 MiB")
	}
	return n, err
}
