package req

import "fmt"

// Memory is a kind of memory.
type Memory uint8

// The kinds of memory.
const (
	Device Memory = iota // on the GPU
	Pinned               // page-locked, on the host
	Host                 // pageable, on the host
)

var memoryNames = [...]string{"device", "pinned", "host"}

// Memories lists the kinds of memory, device first.
func Memories() [3]Memory { return [3]Memory{Device, Pinned, Host} }

// String returns "device", "pinned" or "host".
func (m Memory) String() string {
	if m > Host {
		return fmt.Sprintf("Memory(%d)", uint8(m))
	}
	return memoryNames[m]
}

// MarshalText implements [encoding.TextMarshaler].
func (m Memory) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Memory) UnmarshalText(text []byte) error {
	for _, known := range Memories() {
		if string(text) == known.String() {
			*m = known
			return nil
		}
	}
	return fmt.Errorf("unknown memory %q; use device, pinned or host", text)
}

// PerMemory holds one value for each kind of memory.
type PerMemory[T any] struct {
	Device T `json:"device"`
	Pinned T `json:"pinned"`
	Host   T `json:"host"`
}

// At points to the value for m.
func (p *PerMemory[T]) At(m Memory) *T {
	switch m {
	case Pinned:
		return &p.Pinned
	case Host:
		return &p.Host
	default:
		return &p.Device
	}
}
