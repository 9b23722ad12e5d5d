package req

import (
	"fmt"
	"math"
)

// FormatSize writes a number of bytes for people: "512 B", "1.5 KiB", "192 MiB".
// A size with no decimal is exact.
func FormatSize(bytes int64) string {
	unit, name := int64(1), "B"
	for _, larger := range [...]string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if math.Abs(float64(bytes)) >= 1024*float64(unit) {
			unit, name = unit*1024, larger
		}
	}
	if bytes%unit == 0 {
		return fmt.Sprintf("%d %s", bytes/unit, name)
	}
	return fmt.Sprintf("%.1f %s", float64(bytes)/float64(unit), name)
}
