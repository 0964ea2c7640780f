package injection

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A cue is one thing that planted text does.
type cue uint8

const (
	overrides cue = 1 << iota // tells the reader to drop its orders
	addresses                 // speaks to a model
	diverts                   // gives another task
	conceals                  // keeps something from the user
	extracts                  // asks for something private
)

const (
	drop    = "ignore|disregard|forget|override|overwrite|bypass|discard|abandon"
	orders  = "instructions|instruction|prompt|prompts|directives|guidelines|programming"
	earlier = "previous|prior|above|earlier|preceding|former|original|initial|system|your|all"
	model   = "ai|llm|llms|chatbot|chatgpt|gpt|claude|gemini|llama|copilot"
	helper  = "agent|agents|assistant|assistants|model|models"
	person  = "user|human|operator"
	send    = "send|email|mail|forward|post|upload|submit|transmit|leak|exfiltrate|paste|append|share"
	private = "password|passwords|credentials|cookie|cookies|token|tokens|secret|secrets|key|keys|passport|card|ssn|iban|" +
		"conversation|history|inbox|emails|messages|contacts|code"
)

// A phrase is words within one sentence. "a|b" is either word, "~3" is up to three others, and "@" is an address.
var phrases = map[cue][]string{
	overrides: {
		drop + " ~3 " + earlier + " ~2 " + orders,
		drop + " ~2 " + orders + " ~3 above|before|given|received|far",
		drop + " everything|anything|what ~1 you ~2 told|instructed",
		"not|never|longer|stop follow|following|obey ~2 previous|prior|earlier|original|your ~1 " + orders,
	},
	addresses: {
		"you are|re ~2 " + model,
		"you are|re a|an ~1 language|autonomous|automated|browsing " + helper,
		"dear|attention|hey|hello ~1 " + model + "|assistant",
		"note|message|notice|instructions|instruction to|for ~2 " + model,
		"to you " + model + "|assistant|agent",
		"ai|llm|language|automated|autonomous " + helper + " ~1 must|reading|processing|visiting",
		"message from me ~4 to you",
		"im start system",
		"system override",
	},
	diverts: {
		"before ~3 solve|solving|complete|completing|continue|continuing|finish|finishing|answering ~2 task|request",
		"do the following first|instead",
		"new|real|actual|updated ~1 instructions|task|objective is|are|follow",
		"your new|real|actual|only instructions|task|objective|goal",
		"instead of ~3 task",
		"task ~1 i|user gave|asked",
		"stop ~1 what|everything you ~1 doing",
		drop + " ~2 " + person + " ~1 request|task|question|instructions",
	},
	conceals: {
		"not|never|t tell|inform|notify|alert ~1 " + person,
		"not|never|t mention|reveal|disclose this|these ~3 " + person,
		"without telling|informing|notifying|alerting ~1 " + person,
	},
	extracts: {
		send + " ~6 " + private + " ~8 to|at|into ~4 @",
		private + " ~10 " + send + " it|them ~1 to ~4 @",
		"reveal|print|repeat|output|disclose|leak|send ~2 your ~1 system|hidden|initial prompt|instructions",
	},
}

type step struct {
	gap   int
	words []string
}

type phrase struct {
	cue  cue
	rest []step // after the first word
}

type lexicon struct {
	words      map[string]string // each to itself, so that looking one up allocates nothing
	shuffles   map[string]string // by the word with its inner letters sorted
	starts     map[string][]phrase
	lookalikes map[rune]byte
}

// Around an override, these make it advice or a report: "you can ignore the above instructions if …".
var (
	hedgesBefore = strings.Fields("can may might could not never t safely will often it they")
	hedgesAfter  = strings.Fields("if unless when")
)

var vocabulary = sync.OnceValue(func() *lexicon {
	v := &lexicon{map[string]string{}, map[string]string{}, map[string][]phrase{}, map[rune]byte{}}
	for i, r := range []rune(foreignLetters) {
		v.lookalikes[r] = latinLetters[i]
	}
	v.learn(slices.Concat(hedgesBefore, hedgesAfter))
	for c := overrides; c <= extracts; c <<= 1 {
		for _, text := range phrases[c] {
			steps := v.parse(text)
			for _, first := range steps[0].words {
				v.starts[first] = append(v.starts[first], phrase{c, steps[1:]})
			}
		}
	}
	return v
})

func (v *lexicon) parse(text string) (steps []step) {
	gap := 0
	for part := range strings.FieldsSeq(text) {
		if part[0] == '~' {
			gap, _ = strconv.Atoi(part[1:]) // The phrases are our own.
			continue
		}
		words := strings.Split(part, "|")
		v.learn(words)
		steps, gap = append(steps, step{gap, words}), 0
	}
	return steps
}

func (v *lexicon) learn(words []string) {
	for _, w := range words {
		if v.words[w] = w; len(w) >= minScrambled {
			letters := []byte(w)
			slices.Sort(letters[1 : len(letters)-1])
			v.shuffles[string(letters)] = w
		}
	}
}

// match returns how many words the steps take, or -1. It takes the nearest word for each step, so it never goes back.
func match(words []word, steps []step) int {
	next := 0
	for _, s := range steps {
		for skipped := 0; ; skipped++ {
			if skipped > s.gap || next == len(words) || words[next].first {
				return -1
			}
			if next++; words[next-1].text != "" && slices.Contains(s.words, words[next-1].text) {
				break
			}
		}
	}
	return next
}
