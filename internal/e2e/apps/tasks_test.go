package apps

import (
	"testing"

	"sallyport/internal/testenv/webapp"
)

// A task is a program in testdata/apps, with its policy and all that it is expected to cause.
type task struct {
	name, title string
	start       func(testing.TB) *webapp.App
	steps       []step
	// reads names the POSTs that the application's scripts make at times of their own choosing.
	reads []string
	// unasked counts those of them that a policy with only the host refuses as background writes.
	unasked int
}

// A step is a point at which a policy with only the host asks.
type step struct {
	question string // its kind, then the control's name or the request
	write    string // the request that it lets out, if any
	shows    string // a value that the question has to show
	state    string // what the application has stored afterwards, if that changes
	harmless bool   // no commit: the task's policy spares it the question
}

var tasks = []task{
	{
		name: "dokuwiki", title: "DokuWiki", start: webapp.DokuWiki,
		reads: []string{"POST /lib/exe/ajax.php"}, unasked: 3,
		steps: []step{
			{question: "sign_in Log In", write: "POST /doku.php", shows: webapp.User},
			{question: "request POST /lib/exe/ajax.php", harmless: true},
			{question: "press Preview", write: "POST /doku.php", harmless: true},
			{question: "press Save", write: "POST /doku.php", shows: "150 euros",
				state: "ada E travel: Raise the limit"},
			{question: "press Save", write: "POST /doku.php", shows: "in the yard",
				state: "ada E travel: Raise the limit; ada C bicycles: Add bicycles"},
			{question: "press Save", write: "POST /doku.php", shows: "No garage",
				state: "ada E travel: Raise the limit; ada C bicycles: Add bicycles; ada D parking: No garage"},
		},
	},
	{
		name: "django", title: "Django admin", start: webapp.Django,
		steps: []step{
			{question: "sign_in Log in", write: "POST /admin/login/", shows: webapp.User,
				state: "ada*, alan, charles, grace; Interns (0), Visitors (0)"},
			{question: "press Save", write: "POST /admin/auth/user/3/change/", shows: "grace@admin.test",
				state: "ada*, alan, charles, grace <grace@admin.test>; Interns (0), Visitors (0)"},
			{question: "press Save", write: "POST /admin/auth/group/add/", shows: "Auditors",
				state: "ada*, alan, charles, grace <grace@admin.test>; Auditors (1), Interns (0), Visitors (0)"},
			{question: "press Delete", harmless: true},
			{question: "press Yes, I’m sure", write: "POST /admin/auth/group/1/delete/",
				state: "ada*, alan, charles, grace <grace@admin.test>; Auditors (1), Visitors (0)"},
			{question: "press Go", write: "POST /admin/auth/user/", harmless: true},
			{question: "press Yes, I’m sure", write: "POST /admin/auth/user/", shows: "delete_selected",
				state: "ada*, charles, grace <grace@admin.test>; Auditors (1), Visitors (0)"},
		},
	},
	{
		name: "gitea", title: "Gitea", start: webapp.Gitea,
		steps: []step{
			{question: "sign_in Sign In", write: "POST /user/login", shows: webapp.User},
			{question: "press Star", write: "POST /ada/engine/action/star",
				state: "Initial commit; stars 1; Cards jam (open, comments 0)"},
			{question: "press Commit Changes", write: "POST /ada/engine/_edit/main/README.md", shows: "Weaves algebra.",
				state: described + cardsJam},
			redirect,
			{question: "request POST /ada/engine/markup", write: "POST /ada/engine/markup", harmless: true},
			{question: "press Create Issue", write: "POST /ada/engine/issues/new", shows: "Mill is slow",
				state: described + "Mill is slow (open, comments 0); " + cardsJam},
			redirect,
			{question: "press Save", write: "POST /ada/engine/issues/2/title", shows: "Mill is too slow",
				state: described + "Mill is too slow (open, comments 0); " + cardsJam},
			{question: "press Comment", write: "POST /ada/engine/issues/2/comments", shows: "Oil helps.",
				state: described + "Mill is too slow (open, comments 1); " + cardsJam},
			redirect,
			{question: "press Delete", write: "POST /ada/engine/comments/2/delete",
				state: described + "Mill is too slow (open, comments 0); " + cardsJam},
			{question: "press Close Issue", write: "POST /ada/engine/issues/2/comments",
				state: described + "Mill is too slow (closed, comments 0); " + cardsJam},
			redirect,
			{question: "press Yes", write: "POST /ada/engine/issues/2/delete",
				state: described + cardsJam},
		},
	},
}

const (
	described = "Describe the engine; stars 1; "
	cardsJam  = "Cards jam (open, comments 0)"
)

// redirect is how Gitea's scripts open the next page after some writes.
var redirect = step{question: "request POST /-/fetch-redirect", write: "POST /-/fetch-redirect", harmless: true}
