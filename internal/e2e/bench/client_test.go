package bench

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// playwright is a process of playwright-bench.js, connected to one browser.
type playwright struct {
	b       *testing.B
	steps   *json.Encoder
	answers *json.Decoder
}

func startPlaywright(b *testing.B, node *exec.Cmd) *playwright {
	var stderr bytes.Buffer
	node.Stderr, node.WaitDelay = &stderr, time.Second
	steps, err := node.StdinPipe()
	testenv.Check(b, err)
	answers, err := node.StdoutPipe()
	testenv.Check(b, err)
	testenv.Check(b, node.Start())
	b.Cleanup(func() {
		if _, _ = steps.Close(), node.Wait(); b.Failed() || testing.Verbose() {
			b.Log(&stderr)
		}
	})
	client := &playwright{b, json.NewEncoder(steps), json.NewDecoder(answers)}
	client.do("", "ready")
	return client
}

// answer returns the milliseconds of a step, and its proof.
func (p *playwright) answer(step ...any) (ms float64, proof string) {
	var answer struct {
		MS    float64
		Proof string
	}
	testenv.Check(p.b, p.steps.Encode(step))
	if err := p.answers.Decode(&answer); err != nil {
		p.b.Fatalf("%v: %v", step, err)
	}
	return answer.MS, answer.Proof
}

// do returns the milliseconds of a step, and fails unless its proof is the one wanted.
func (p *playwright) do(want string, step ...any) float64 {
	ms, proof := p.answer(step...)
	if proof != want {
		p.b.Fatalf("%v: got %q, want %q", step, proof, want)
	}
	return ms
}
