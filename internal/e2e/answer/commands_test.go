package answer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

const announced = `question (\w+): .*\n.*sallyport approve \w+ --state-dir .*deep  or  sallyport decline`

func TestAnsweringByCommand(t *testing.T) {
	if playsAgent(t) {
		return
	}
	s := start(t, "{hold: 1m}", false)
	s.Tell(t, "post /one")
	_, id := s.Output.Next(t, announced)
	var open []struct {
		ID, Run, Kind, Summary string
		Fields                 []struct{ Label, Value string }
	}
	testenv.Check(t, json.Unmarshal([]byte(s.operate(t, 0, "questions", "--json")), &open))
	if len(open) != 1 || open[0].ID != id || open[0].Run == "" || open[0].Kind != "request" || open[0].Summary == "" {
		t.Fatalf("questions %+v", open)
	}
	testenv.Contains(t, fmt.Sprint(open[0].Fields), "{amount 120}")
	testenv.Contains(t, s.operate(t, 0, "questions"), "Question "+id, `"amount" = "120"`, `"memo" = "x\n`)
	testenv.Contains(t, s.operate(t, 0, "approve", id, "--note", "within budget"), "was approved by")
	s.posted(t, "/one", 1)
	s.operate(t, 1, "approve", id)

	t.Log("an approval that stands is no failure, even if that cannot be printed")
	s.Tell(t, "post /unprinted")
	_, id = s.Output.Next(t, announced)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	testenv.Check(t, err)
	defer func() { _ = full.Close() }()
	approve := s.operator(t, "approve", id)
	approve.Stdout = full
	testenv.Run(t, approve, 0, "was approved by", "no space left")
	s.posted(t, "/unprinted", 1)

	s.Tell(t, "post /two")
	_, id = s.Output.Next(t, announced)
	testenv.Contains(t, s.operate(t, 0, "decline", id, "--endpoint"), "was declined by", "for the rest of the run: POST shop.test/two")
	s.posted(t, "/two", 0)
	testenv.Contains(t, s.finish(t, 0, "answer"), fmt.Sprintf("uid %d", os.Getuid()), "with sallyport approve", "note:within budget", "endpoint:true")
}

func TestTheReviewerComesBeforeAnApproval(t *testing.T) {
	if playsAgent(t) {
		return
	}
	dir := t.TempDir()
	script, proceed := filepath.Join(dir, "review.sh"), filepath.Join(dir, "proceed")
	testenv.Check(t, os.WriteFile(script, []byte(`case $(cat) in
*/slow*) until [ -e "$1" ]; do sleep 0.05; done; echo '{"decline": true}' ;;
*/broken*) exit 7 ;;
*) echo '{"approve": true, "note": "looks fine"}' ;;
esac`), 0o600))
	s := start(t, fmt.Sprintf("{hold: 1m, reviewer: [sh, %q, %q]}", script, proceed), false)

	s.Tell(t, "post /slow")
	_, id := s.Output.Next(t, announced)
	approve := testenv.Start(t, s.operator(t, "approve", id))
	approve.Output.Next(t, "waiting for commits.reviewer")
	testenv.Check(t, os.WriteFile(proceed, nil, 0o600))
	approve.Exits(t, 1)
	s.posted(t, "/slow", 0)

	s.Tell(t, "post /liked")
	_, id = s.Output.Next(t, announced)
	for shown := ""; !strings.Contains(shown, "looks fine"); {
		if shown = s.operate(t, 0, "questions"); !strings.Contains(shown, id) {
			t.Fatal("the reviewer's approval closed the question")
		}
	}
	s.operate(t, 0, "decline", id)
	s.posted(t, "/liked", 0)

	s.Tell(t, "post /broken")
	_, id = s.Output.Next(t, announced)
	testenv.Contains(t, s.operate(t, 0, "approve", id), "The reviewer failed")
	s.posted(t, "/broken", 1)
	testenv.Contains(t, s.finish(t, 123, "needs_review"), "exit status 7")
}

func TestAnotherUserIsRefusedEvenWithWideModes(t *testing.T) {
	if playsAgent(t) {
		return
	}
	stranger := testenv.NewHome(t)
	stranger.User = testenv.Stranger(t)
	s := start(t, "{hold: 1m}", false)
	s.Tell(t, "post /one")
	_, id := s.Output.Next(t, announced)
	sockets, err := filepath.Glob(filepath.Join(s.state, "control", "*"))
	testenv.Check(t, err)
	for path := sockets[0]; strings.HasPrefix(path, filepath.Dir(s.state)); path = filepath.Dir(path) {
		testenv.Check(t, os.Chmod(path, 0o777))
	}
	testenv.Run(t, stranger.Sallyport(t, "approve", id, "--state-dir", s.state), 1, "not_admitted")
	s.operate(t, 0, "decline", id)
	s.posted(t, "/one", 0)
	s.finish(t, 0, "answer")
}
