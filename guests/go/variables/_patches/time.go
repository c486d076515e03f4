package time

import (
	"internal/stringslite"
	"syscall"
)

// initLocal takes the zone from TZ, or else from the host, as on Unix.
func initLocal() {
	const hostZone = "/etc/localtime"
	name, isSet := syscall.Getenv("TZ")
	if name = stringslite.TrimPrefix(name, ":"); !isSet {
		name = hostZone
	}
	sources := platformZoneSources
	if stringslite.HasPrefix(name, "/") {
		sources = []string{""}
	}
	localLoc.name = "UTC"
	if name == "" || name == "UTC" {
		return
	}
	if zone, err := loadLocation(name, sources); err == nil {
		localLoc = *zone
		if name == hostZone {
			localLoc.name = "Local"
		}
	}
}
