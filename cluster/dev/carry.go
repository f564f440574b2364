package dev

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"capstan/rpc/hadoop/site"
	"capstan/scheduler/config"
)

// maxCarried is far above a configuration folder, and stops the copying of one that is something else.
const maxCarried = 64 << 20

// carryOver returns the settings of a file or folder, or the default ones, and copies a folder's other files to dir.
func carryOver(given, dir string) (hadoopFiles, error) {
	files := hadoopFiles{config.CoreFile: {}, config.SiteFile: {}, config.SchedulerFile: {}}
	if info, err := os.Stat(given); err == nil && info.IsDir() {
		return files, files.takeFolder(given, dir)
	}
	settings := config.Default()
	if given != "" {
		var err error
		if settings, err = readMovable(given); err != nil {
			return nil, err
		}
	}
	for key, value := range settings {
		files[fileFor(key)][key] = value
	}
	return files, nil
}

func (f hadoopFiles) takeFolder(from, to string) error {
	if err := checkMovable(from); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	var size int64
	for _, entry := range entries {
		path := filepath.Join(from, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if size += info.Size(); size > maxCarried {
			return fmt.Errorf("%s holds over %d MiB; give a folder with only configuration files", from, maxCarried>>20)
		}
		if settings := f[entry.Name()]; settings != nil {
			var theirs config.Properties
			theirs, err = readMovable(path)
			maps.Copy(settings, theirs)
		} else {
			err = copyFile(path, filepath.Join(to, entry.Name()), info.Mode().Perm()&0o700|0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkMovable reports blockers while they still have their own files and lines. Addresses will be replaced.
func checkMovable(folder string) error {
	findings, err := site.Check(folder)
	if err != nil {
		return err
	}
	findings.Blockers = slices.DeleteFunc(findings.Blockers, func(b site.Blocker) bool { return site.PlacesManagers(b.Key) })
	return findings.Err()
}

// readMovable returns a file's settings in a form that means the same in another folder.
func readMovable(path string) (config.Properties, error) {
	settings, err := site.ReadSettings(path)
	if err != nil {
		return nil, err
	}
	written := settings.Written()
	for _, key := range site.PathKeys {
		if s := settings.Get(key); s.Value != "" {
			if _, err := os.Stat(s.Path()); err == nil {
				written[key] = s.Path()
			}
		}
	}
	return written, nil
}

// copyFile passes over what this user may not read, such as a keytab, since the cluster could not read it either.
func copyFile(from, to string, mode os.FileMode) error {
	data, err := os.ReadFile(from)
	if os.IsPermission(err) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(to, data, mode)
}
