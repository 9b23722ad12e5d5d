package cuda

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/wsplan/wsplan/arena/req"
)

// A row is an account as it is published. A missing pool or GPU means all of them.
type row struct {
	Pool   *string `json:"pool,omitempty"`
	GPU    *int    `json:"gpu,omitempty"`
	Memory string  `json:"memory"`
	Usage
	account account
}

// rows returns every account: by memory, then by GPU, with each sum after its parts.
func (l *Ledger) rows() []row {
	l.mu.Lock()
	defer l.mu.Unlock()
	rows := []row{}
	for a, usage := range l.accounts {
		r := row{Memory: a.memory.String(), Usage: usage, account: a}
		if a.named {
			r.Pool = &a.name
		}
		if a.gpu != allGPUs {
			r.GPU = &a.gpu
		}
		rows = append(rows, r)
	}
	slices.SortFunc(rows, func(x, y row) int {
		a, b := x.account, y.account
		return cmp.Or(cmp.Compare(a.memory, b.memory), cmp.Compare(uint(a.gpu), uint(b.gpu)), cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name))
	})
	return rows
}

func (a account) rank() int {
	if a.named {
		return 0
	}
	return 1
}

// String returns the counters as JSON, for expvar.
func (l *Ledger) String() string {
	text, _ := json.Marshal(l.rows()) // strings and integers always encode
	return string(text)
}

// WriteTable prints each pool's current and peak bytes, with sums by GPU and in total.
func (l *Ledger) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "memory\tGPU\tpool\tcurrent\tpeak")
	for _, r := range l.rows() {
		gpu, pool := "all", "all"
		if r.GPU != nil {
			gpu = strconv.Itoa(*r.GPU)
		} else if r.Pool != nil {
			continue
		}
		if r.Pool != nil {
			pool = strconv.Quote(*r.Pool)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.Memory, gpu, pool, req.FormatSize(r.Current), req.FormatSize(r.Peak))
	}
	return table.Flush()
}

// holders says which pools hold a GPU's memory of one kind, largest first.
func (l *Ledger) holders(gpu int, m Memory) string {
	rows := slices.DeleteFunc(l.rows(), func(r row) bool {
		return r.Pool == nil || r.account.gpu != gpu || r.account.memory != m || r.Current == 0
	})
	if len(rows) == 0 {
		return "no pool holds any"
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.Current, a.Current) })
	var parts []string
	for _, r := range rows {
		parts = append(parts, fmt.Sprintf("%q holds %s", *r.Pool, req.FormatSize(r.Current)))
	}
	return strings.Join(parts, ", ")
}
