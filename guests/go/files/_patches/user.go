package user

import "os"

// lookupOwn needs no grant of the list of all users.
func lookupOwn(uid string) (*User, error) {
	entry, err := os.Open("/.tfwasm/user")
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return findUserId(uid, entry)
}
