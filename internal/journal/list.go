//go:build linux

package journal

import (
	"os"
	"path/filepath"
)

// List returns the paths of the calling user's journals in folders.
func List(folders []string) []string {
	var paths []string
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if id, ok := parseIdentity(entry.Name()); ok && entry.IsDir() && id.UID == os.Geteuid() {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}

// IdentityOf returns whose journal a listed path is.
func IdentityOf(path string) Identity {
	id, _ := parseIdentity(filepath.Base(path))
	return id
}
