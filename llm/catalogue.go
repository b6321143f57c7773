package llm

import (
	"cmp"
	_ "embed" // for catalogue.txt
	"fmt"
	"strings"
)

// Price is in US dollars for a million tokens. Cached and CacheWrite, when 0, are the same as Input.
type Price struct {
	Input      float64 `toml:"input"`
	Output     float64 `toml:"output"`
	Cached     float64 `toml:"cached"`
	CacheWrite float64 `toml:"cache_write"`
}

//go:embed catalogue.txt
var catalogue string

// listing returns the model's row of the catalogue. What it does not say is 0.
func (c *client) listing() (window, pricedUpTo int, p Price) {
	if _, row, found := strings.Cut(catalogue, "\n"+c.Name()+" "); found && c.cfg.Provider != "" {
		_, _ = fmt.Sscanln(row, &window, &pricedUpTo, &p.Input, &p.Output, &p.Cached, &p.CacheWrite) // it may end early
	}
	return window, pricedUpTo, p
}

// cost is what the server says that it charged, or else its counts at a known price.
func (x *exchange) cost() (dollars float64, known bool) {
	u := x.usage
	if u.Cost != nil {
		return *u.Cost, true
	}
	_, pricedUpTo, listed := x.listing()
	p := cmp.Or(x.cfg.Price, &listed)
	millionths := float64(u.Input-u.Cached-x.written)*p.Input + float64(u.Output)*p.Output +
		float64(u.Cached)*cmp.Or(p.Cached, p.Input) + float64(x.written)*cmp.Or(p.CacheWrite, p.Input)
	return millionths / 1e6, u.Input > 0 && (x.cfg.Price != nil || u.Input <= pricedUpTo)
}
