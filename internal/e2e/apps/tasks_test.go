package apps

import (
	"testing"

	"sallyport/internal/testenv/webapp"
)

// A task is a program in testdata/apps, with all that it is expected to change.
type task struct {
	name, title string
	start       func(testing.TB) *webapp.App
	commits     []commit
	// others is the most questions that a first run asks about operations which commit nothing.
	others int
	// undecodable counts those of them that no rule can spare a later run, since their messages cannot be decoded.
	undecodable int
	sockets     bool
	published   bool // it has a policy in the docs
}

// A commit is a question that has to be asked in every run.
type commit struct {
	asks  string // a part of its summary
	shows string // a value that it has to show
	state string // what the application has stored afterwards, if that changes
}

var tasks = []task{
	{
		name: "dokuwiki", title: "DokuWiki", start: webapp.DokuWiki, others: 2, published: true,
		commits: []commit{
			{`"Log In"`, webapp.User, ""},
			{`"Save"`, "150 euros", "ada E travel: Raise the limit"},
			{`"Save"`, "in the yard", "ada E travel: Raise the limit; ada C bicycles: Add bicycles"},
			{`"Save"`, "No garage", "ada E travel: Raise the limit; ada C bicycles: Add bicycles; ada D parking: No garage"},
		},
	},
	{
		name: "django", title: "Django admin", start: webapp.Django, others: 2, published: true,
		commits: []commit{
			{`"Log in"`, webapp.User, "ada*, alan, charles, grace; Interns (0), Visitors (0)"},
			{`"Save"`, "grace@admin.test", "ada*, alan, charles, grace <grace@admin.test>; Interns (0), Visitors (0)"},
			{`"Save"`, "Auditors", "ada*, alan, charles, grace <grace@admin.test>; Auditors (1), Interns (0), Visitors (0)"},
			{`"Yes, I’m sure"`, "", "ada*, alan, charles, grace <grace@admin.test>; Auditors (1), Visitors (0)"},
			{`"Yes, I’m sure"`, "delete_selected", "ada*, charles, grace <grace@admin.test>; Auditors (1), Visitors (0)"},
		},
	},
	{
		name: "gitea", title: "Gitea", start: webapp.Gitea, others: 2, published: true,
		commits: []commit{
			{`"Sign In"`, webapp.User, ""},
			{"/action/star", "", "Initial commit; stars 1; " + cardsJam},
			{"/_edit/main/README.md", "Weaves algebra.", described + cardsJam},
			{"/issues/new", "Mill is slow", described + "Mill is slow (open, comments 0); " + cardsJam},
			{"/issues/2/title", "Mill is too slow", described + "Mill is too slow (open, comments 0); " + cardsJam},
			{"/issues/2/comments", "Oil helps.", described + "Mill is too slow (open, comments 1); " + cardsJam},
			{"/comments/2/delete", "", described + "Mill is too slow (open, comments 0); " + cardsJam},
			{"/issues/2/comments", "close", described + "Mill is too slow (closed, comments 0); " + cardsJam},
			{"/issues/2/delete", "", described + cardsJam},
		},
	},
	{
		name: "streamlit", title: "Streamlit", start: webapp.Streamlit, others: 2, undecodable: 1, sockets: true,
		commits: []commit{
			{`"Add expense"`, "Train", "Hotel 120 open, Taxi 30 open, Train 85 open; reminders false"},
			{`"Approve all"`, "", "Hotel 120 approved, Taxi 30 approved, Train 85 approved; reminders false"},
			{`"Send reminders"`, "", "Hotel 120 approved, Taxi 30 approved, Train 85 approved; reminders true"},
			{`"Delete Taxi"`, "", "Hotel 120 approved, Train 85 approved; reminders true"},
		},
	},
	{
		name: "jupyterlab", title: "JupyterLab", start: webapp.JupyterLab, others: 8, sockets: true,
		commits: []commit{
			{`"Log in"`, "", ""},
			{"POST https://lab.test/api/contents (", "notebook", "Untitled.ipynb [], draft.txt, old.csv"},
			{"execute_request", `os.remove("old.csv")`, "Untitled.ipynb [], draft.txt"},
			{"PUT https://lab.test/api/contents/Untitled.ipynb", "os.remove", notebook + ", draft.txt"},
			{"PATCH https://lab.test/api/contents/draft.txt", "notes.txt", notebook + ", notes.txt"},
		},
	},
	{
		name: "gradio", title: "Gradio", start: webapp.Gradio, others: 2,
		commits: []commit{
			{`"Add employee"`, "Alan", "Charles 3000, Grace 4000, Alan 3500; paid []"},
			{`"Remove employee"`, "Charles", "Grace 4000, Alan 3500; paid []"},
			{`"Run payroll"`, "", "Grace 4000, Alan 3500; paid [7500]"},
		},
	},
	{
		name: "wordpress", title: "WordPress", start: webapp.WordPress, others: 5,
		commits: []commit{
			{`"Log In"`, webapp.User, "sessions 1; Bernoulli numbers (publish), Old prices (publish)"},
			{`"Publish"`, "The engine weaves algebra.", "sessions 1; Bernoulli numbers (publish), Old prices (publish), Punched cards (publish)"},
			{"Trash", "", "sessions 1; Bernoulli numbers (publish), Old prices (trash), Punched cards (publish)"},
		},
	},
	{
		name: "nextjs", title: "Next.js", start: webapp.NextJS, others: 1,
		commits: []commit{
			{`"Sign in"`, webapp.User, "sessions 1; Cards 500, Oil 2"},
			{`"Add item"`, "Brass gears", "sessions 1; Cards 500, Oil 2, Brass gears 12"},
			{`"Delete`, "", "sessions 1; Cards 500, Brass gears 12"},
		},
	},
}

const (
	described = "Describe the engine; stars 1; "
	cardsJam  = "Cards jam (open, comments 0)"
	notebook  = `Untitled.ipynb [import os; os.remove("old.csv")]`
)
