package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
	"sallyport/internal/answer/prompt"
	"sallyport/internal/gate/approval"
	"sallyport/internal/state/statedir"
	"sallyport/internal/text/plaintext"
)

func newQuestionsCommand() *cobra.Command {
	var asJSON bool
	var picture string
	cmd := &cobra.Command{
		Use:     "questions",
		Short:   "List the questions that wait for an answer",
		Example: "  sallyport questions\n  sallyport questions --json | jq -r '.[].id'\n  sallyport questions --picture k3vq7cde > page.png",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("picture") {
				return operatorFailure(printPicture(cmd, picture))
			}
			open, whole, err := openQuestions(cmd)
			if err == nil {
				err = printQuestions(cmd, open, whole, asJSON)
			}
			return operatorFailure(err)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().StringVar(&picture, "picture", "", "write the PNG of the question with this `id` to standard output")
	cmd.MarkFlagsMutuallyExclusive("json", "picture")
	addRunFlag(cmd)
	return withHub(cmd)
}

func newApproveCommand() *cobra.Command {
	return newAnswerCommand(true, "allow", &cobra.Command{
		Use:   "approve ID",
		Short: "Approve what one question shows",
	})
}

func newDeclineCommand() *cobra.Command {
	return newAnswerCommand(false, "refuse", &cobra.Command{
		Use:   "decline ID",
		Short: "Refuse what one question shows",
	})
}

func newAnswerCommand(approve bool, verb string, cmd *cobra.Command) *cobra.Command {
	answer := control.Answer{Approve: approve}
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := answerQuestion(cmd, args[0], answer)
		if errors.Is(err, control.ErrNoReply) {
			return exitError{code: exitNoReply, err: operatorFailure(err)}
		}
		return operatorFailure(err)
	}
	cmd.Flags().BoolVar(&answer.Endpoint, "endpoint", false, verb+" the operations or the host that the question lists, for the rest of the run")
	cmd.Flags().StringVar(&answer.Note, "note", "", "`text` to record with the answer")
	addRunFlag(cmd)
	return withHub(cmd)
}

func addRunFlag(cmd *cobra.Command) {
	cmd.Flags().String("run", "", "take only a question of the run with this `id`")
}

// operatorFailure makes safe what another process may have said.
func operatorFailure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{code: exitFailure, err: fmt.Errorf("%s", plaintext.Line(err.Error(), maxShownError))}
}

// liveProcesses makes no state folder. With none named, it includes the system service.
func liveProcesses(cmd *cobra.Command) (control.Client, error) {
	c := control.Client{Warn: func(err error) {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "sallyport:", plaintext.Line(err.Error(), maxShownError))
	}}
	flag, err := cmd.Flags().GetString("state-dir")
	if err != nil {
		return c, err
	}
	if c.State, err = statedir.Locate(flag); flag == "" && os.Getenv("SALLYPORT_STATE_DIR") == "" {
		c.System, err = control.SystemState, nil // It can be reached without a HOME.
	}
	return c, err
}

// openQuestion is held by a process of this machine, or by a server of a hub.
type openQuestion struct {
	hub.Question
	holder interface {
		Answer(context.Context, control.Answer) (control.Receipt, error)
		FetchPicture(context.Context) ([]byte, error)
	}
}

// openQuestions is not whole if a hub's server is missing from it.
func openQuestions(cmd *cobra.Command) (open []openQuestion, whole bool, err error) {
	if client := hubOf(cmd); client != nil {
		var snapshot hub.Snapshot
		snapshot, whole, err = hubSnapshot(cmd)
		for _, q := range snapshot.Questions {
			open = append(open, openQuestion{q, client.Held(q)})
		}
	} else {
		var c control.Client
		var local []control.Open
		if c, err = liveProcesses(cmd); err == nil {
			local, err = c.Questions(cmd.Context())
		}
		for _, q := range local {
			open = append(open, openQuestion{hub.Question{Question: q.Question}, q})
		}
		whole = true
	}
	run, _ := cmd.Flags().GetString("run")
	return slices.DeleteFunc(append([]openQuestion{}, open...), func(q openQuestion) bool { return q.Run != cmp.Or(run, q.Run) }), whole, err
}

func printQuestions(cmd *cobra.Command, open []openQuestion, whole, asJSON bool) error {
	if asJSON {
		return printSafeJSON(cmd, open)
	}
	state, err := cmd.Flags().GetString("state-dir")
	if err != nil {
		return err
	}
	text := "No question is open.\n"
	if !whole {
		text = "No question is open on the servers that replied.\n"
	}
	if len(open) > 0 {
		var sheets []string
		for _, q := range open {
			foot := "Answer with: " + prompt.Commands(q.ID, state)
			if q.Server != "" {
				foot = "On server " + plaintext.Line(q.Server, maxShownCell) + "\nAnswer with: " + hubCommands(cmd, q.Question)
			}
			sheets = append(sheets, prompt.Text(q.Question.Question, prompt.Width(os.Stdout))+foot+"\n")
		}
		text = strings.Join(sheets, "\n")
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func findQuestion(cmd *cobra.Command, id string) (q openQuestion, err error) {
	open, whole, err := openQuestions(cmd)
	open = slices.DeleteFunc(open, func(q openQuestion) bool { return q.ID != id })
	switch {
	case err != nil:
		return q, err
	case len(open) > 1 && slices.ContainsFunc(open, func(other openQuestion) bool { return other.Run != open[0].Run }):
		return q, fmt.Errorf("several runs have a question %q (ambiguous); add --run RUN, as `sallyport questions` lists it", plaintext.Line(id, 80))
	case len(open) == 0 && !whole:
		return q, fmt.Errorf("no server that replied has a question %q, and nothing was done (server_down); try again when the others are back", plaintext.Line(id, 80))
	case len(open) == 0:
		return q, fmt.Errorf("no question %q is open; it may have been answered or have expired. `sallyport questions` lists those that are", plaintext.Line(id, 80))
	}
	return open[0], nil
}

func printPicture(cmd *cobra.Command, id string) error {
	if _, err := unix.IoctlGetTermios(unix.Stdout, unix.TCGETS); err == nil {
		return errors.New("a picture is not printed to a terminal; add `> FILE.png`")
	}
	q, err := findQuestion(cmd, id)
	if err != nil {
		return err
	}
	png, err := q.holder.FetchPicture(cmd.Context())
	if err == nil {
		_, err = cmd.OutOrStdout().Write(png)
	}
	return err
}

func answerQuestion(cmd *cobra.Command, id string, answer control.Answer) error {
	q, err := findQuestion(cmd, id)
	if err != nil {
		return err
	}
	if answer.Endpoint && len(q.Operations) == 0 {
		return fmt.Errorf("question %s is a %s with no operation that an answer could stand for; answer it without --endpoint", id, q.Kind)
	}
	if answer.Approve && q.Reviewing {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "sallyport: waiting for commits.reviewer; Ctrl+C takes the approval back")
	}
	receipt, err := q.holder.Answer(cmd.Context(), answer)
	if errors.Is(err, control.ErrNoReply) {
		where := "`sallyport report " + q.Run + "`"
		if q.Server != "" {
			where += " on server " + q.Server
		}
		return fmt.Errorf("%w. Your answer may or may not have been taken; %s says how question %s ended, and what left", err, where, id)
	} else if err != nil {
		return err
	}
	text := prompt.Ending(id, receipt.Outcome, receipt.By, receipt.Unsent)
	if !receipt.Taken {
		return fmt.Errorf("your answer was not taken: %s", text)
	}
	if answer.Approve && receipt.Outcome != approval.Approved || !answer.Approve && receipt.Outcome != approval.Declined {
		return errors.New(text)
	}
	if answer.Endpoint {
		for _, o := range q.Operations {
			text += "\nfor the rest of the run: " + plaintext.Line(prompt.Operation(o), maxShownError)
			overlap := o.Ends
			if answer.Approve {
				overlap = o.Leaves
			}
			if overlap != "" {
				text += "\n  " + plaintext.Line(overlap, maxShownError)
			}
		}
	}
	for _, note := range receipt.Notes {
		text += "\nreviewer: " + plaintext.Line(note, maxShownError)
	}
	// The answer stands even if this cannot be printed, and the exit status must say so.
	if _, err = fmt.Fprintln(cmd.OutOrStdout(), text); err != nil {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "sallyport: %s\nsallyport: %v\n", text, err)
	}
	return nil
}
