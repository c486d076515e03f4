package time

import "syscall"

// initLocalFromTZ honours TZ, if it was granted. The local zone is otherwise UTC.
func initLocalFromTZ() {
	if name, _ := syscall.Getenv("TZ"); name != "" {
		if name[0] == ':' {
			name = name[1:]
		}
		if zone, err := loadLocation(name, nil); err == nil {
			localLoc = *zone
		}
	}
	localLoc.name = "Local"
}
