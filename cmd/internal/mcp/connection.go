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

func (s *Server) connect(ctx context.Context, version string) ([]*sdk.Tool, error) {
	s.Close()
	s.read.Store(0)
	transport, err := s.transport()
	if err != nil {
		return nil, err
	}
	noCapabilities := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: version}, noCapabilities)
	return within(ctx, cmp.Or(s.Timeout, 20), func(ctx context.Context) (tools []*sdk.Tool, _ error) {
		session, err := client.Connect(ctx, transport, nil)
		if err != nil {
			return nil, err
		}
		s.session.Store(session)
		go func() {
			_ = session.Wait()
			s.session.CompareAndSwap(session, nil)
		}()
		for t, err := range session.Tools(ctx, nil) {
			if err != nil || len(tools) == 500 {
				return nil, cmp.Or(err, errors.New("it lists more than 500 tools"))
			}
			tools = append(tools, t)
		}
		slices.SortStableFunc(tools, func(a, b *sdk.Tool) int { return cmp.Compare(a.Name, b.Name) })
		return tools, nil
	})
}

// Close ends the connection. A process gets a second to follow, and is then killed.
func (s *Server) Close() {
	session := s.session.Swap(nil)
	if session != nil {
		_, _ = within(context.Background(), 1, func(context.Context) (any, error) { return nil, session.Close() })
	}
	if s.stop != nil {
		s.stop()
	}
}

// within returns on time even if f does not: the SDK's writes block for as long as a server does not read.
func within[T any](ctx context.Context, seconds int, f func(context.Context) (T, error)) (none T, _ error) {
	timeout := fmt.Errorf("timeout after %d s", seconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, timeout)
	defer cancel()
	var value T
	var err error
	done := make(chan struct{})
	go func() {
		value, err = f(ctx)
		close(done)
	}()
	select {
	case <-done:
		return value, cmp.Or(context.Cause(ctx), err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func (s *Server) transport() (sdk.Transport, error) {
	for _, use := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(s.TrustText(), -1) {
		if _, set := s.variable(use[1]); !set {
			return nil, fmt.Errorf("it needs the variable %s, which is unset or holds a secret of your settings", use[1])
		}
	}
	if s.URL != "" {
		return &sdk.StreamableClientTransport{
			Endpoint: s.expand(s.URL), HTTPClient: &http.Client{Transport: s}, DisableStandaloneSSE: true}, nil
	}
	life, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, s.expand(s.Command))
	killRest := ownGroup(cmd)
	s.stop = sync.OnceFunc(func() {
		end()
		_ = cmd.Wait()
		killRest()
	})
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Dir, slices.Clone(s.Environ), time.Second
	for _, arg := range s.Args {
		cmd.Args = append(cmd.Args, s.expand(arg))
	}
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+s.expand(value))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Cancel = in.Close
	return &sdk.IOTransport{Reader: metered{out, &s.read}, Writer: in}, cmd.Start()
}

// expand replaces ${VAR} and ${VAR:-default}.
func (s *Server) expand(text string) string {
	return regexp.MustCompile(`\$\{\w+(:-[^}]*)?\}`).ReplaceAllStringFunc(text, func(use string) string {
		name, fallback, _ := strings.Cut(use[2:len(use)-1], ":-")
		value, _ := s.variable(name)
		return cmp.Or(value, fallback)
	})
}

func (s *Server) variable(name string) (value string, set bool) {
	for _, pair := range s.Environ {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// RoundTrip adds the headers, and follows no redirect to another origin, which would get them and the arguments.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Response != nil && (r.Response.Request.URL.Host != r.URL.Host || r.Response.Request.URL.Scheme != r.URL.Scheme) {
		return nil, errors.New("it redirects to another host")
	}
	r = r.Clone(r.Context())
	for name, value := range s.Headers {
		r.Header.Set(name, s.expand(value))
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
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
	total := m.read.Add(int64(n))
	if total > 8<<20 {
		return 0, errors.New("it sent more than 8 MiB")
	}
	return n, err
}
