package pack

import "context"

// A meter counts work in steps of a nanosecond or two, so that where a search
// stops does not depend on the machine.
type meter struct {
	ctx       context.Context
	used      int64
	limit     int64 // work that cannot be cut short may take used past it
	nextCheck int64 // when to look at ctx again
}

func newMeter(ctx context.Context, limit int64) *meter { return &meter{ctx: ctx, limit: limit} }

func (m *meter) spend(steps int) { m.used += int64(steps) }

// running reports whether there are steps left and a reason to take them.
func (m *meter) running() bool { return m.under(m.limit) }

// under is running with another limit.
func (m *meter) under(limit int64) bool {
	if m.used >= m.nextCheck {
		if m.ctx.Err() != nil {
			return false
		}
		m.nextCheck = m.used + 1<<16
	}
	return m.used < limit
}
