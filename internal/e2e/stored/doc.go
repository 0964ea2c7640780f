// Package stored opens, through the real commands, what the first release (a6b3aba) stored.
//
// testdata/policy.yaml is that release's example of every key. The release itself wrote testdata/state and
// testdata/token, whose keys and secrets guard nothing. They must open for ever, so do not change them.
//
// With SALLYPORT_TEST_RELEASE set to the path of an earlier program, the tests have that one write
// a new state folder, and open it instead. Only then is a flow replayed, since that expires;
// internal/tools/flow has the fixture for flows. SALLYPORT_TEST_KEEP names a folder for a copy of what was written.
package stored
