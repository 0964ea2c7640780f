package load

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"sallyport/internal/testenv"
)

// heldWrites holds every write at once, then approves or declines each in a seeded order. The page reads throughout.
func heldWrites(s *service, size int) {
	t := s.t
	client, page := s.open()
	before := s.steadyLevel(1)
	page.Eval(t, `var answers = [], stop = Promise.withResolvers(), reading = readUntil(stop.promise); 0`)

	s.inTenths("hold", size, func(from, to int) {
		for n := from; n < to; n++ {
			padding := 0
			if n%5 == 0 {
				padding = 100 << 10 // Such a body waits in a file.
			}
			page.Eval(t, fmt.Sprintf(`answers[%d] = fetch("/write", {method: "POST", body: new URLSearchParams({n: %[1]d, padding: "x".repeat(%d)})})
				.then(r => r.headers.get("Sallyport-Reason") ?? r.text().then(() => "sent")); 0`, n, padding))
			testenv.Eventually(t, "the write is held", func() bool { return int(s.scrape()("sallyport_questions_open")) == n+1 })
			if n == 0 { // A client that cannot wait is told once, and may then go on.
				_, err := page.TryEval("0")
				testenv.Contains(t, fmt.Sprint(err), "(unanswered)")
			}
		}
	})
	const readsWhileHeld = 100
	s.read(page, 0, readsWhileHeld)
	if early := s.site.written(); len(early) > 0 {
		t.Fatalf("writes %v arrived while they were held", early)
	}

	questions, approved := s.operator.Questions(), []int{}
	if len(questions) != size {
		t.Fatalf("%d questions are open, want %d", len(questions), size)
	}
	order, want := rand.New(rand.NewPCG(1, 2)).Perm(size), make([]any, size)
	s.inTenths("answer", size, each(func(i int) {
		q := questions[order[i]]
		n, err := strconv.Atoi(q.Value("n"))
		testenv.Check(t, err)
		if i%2 == 0 {
			s.operator.Approve(q.ID)
			approved, want[n] = append(approved, n), "sent"
		} else {
			s.operator.Decline(q.ID)
			want[n] = "declined"
		}
	}))
	if got, _ := page.Eval(t, "Promise.all(answers)").([]any); !slices.Equal(got, want) {
		t.Errorf("the page was told %v, want %v", got, want)
	}
	reads, _ := page.Eval(t, "stop.resolve(), reading").(float64)
	s.returnsTo(before, 1)
	s.closeBrowser(client)
	s.awaitRuns(0)

	s.wantReads(int(reads) + readsWhileHeld)
	if slices.Sort(approved); !slices.Equal(s.site.written(), approved) {
		t.Errorf("writes %v arrived, want %v", s.site.written(), approved)
	}
}
