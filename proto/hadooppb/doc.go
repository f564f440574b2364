// Package hadooppb holds the messages of Hadoop's wire protocols that a ResourceManager needs.
//
// Numbers, types and defaults are Hadoop's, and test/hadoop/wire compares them with the descriptors
// in its jars. A message or enum has Hadoop's name without the trailing Proto. Fields that we have
// no use for are left out, and survive decoding as unknown fields.
//
// No field is required here, so that a missing one can get an error that names it. Java cannot
// decode a message that lacks a field marked "Java requires it", and turns most other missing
// messages and enums into null: send zero values explicitly.
package hadooppb
