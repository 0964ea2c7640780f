#!/bin/sh
# The commands that a model gives agent-browser, whose path is the argument.
# Like most models it never says `close`, so the daemon is still running at the end.
set -eu
browser=$1
"$browser" open https://docs.test/
"$browser" wait '#name'
"$browser" fill '#name' Ada
"$browser" click '#next'
"$browser" wait '#greeting'
"$browser" screenshot "$PWD/shot.png"
"$browser" open https://evil.test/secret
"$browser" get text body
