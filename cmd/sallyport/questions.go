package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"sallyport/internal/approval"
	"sallyport/internal/control"
	"sallyport/internal/plaintext"
	"sallyport/internal/prompt"
	"sallyport/internal/statedir"
)

func newQuestionsCommand() *cobra.Command {
	var asJSON bool
	var picture string
	cmd := &cobra.Command{
		Use:   "questions",
		Short: "List the commits that wait for an answer",
		Long: `List the open questions of every live run: the agents' first, then the pages' own, each
oldest first. Text to the right of a bar may come from the page or the agent.`,
		Example: "  sallyport questions\n  sallyport questions --json | jq -r '.[].id'\n  sallyport questions --picture k3vq7cde > page.png",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("picture") {
				return operatorFailure(printPicture(cmd, picture))
			}
			open, err := openQuestions(cmd)
			if err == nil {
				err = printQuestions(cmd, open, asJSON)
			}
			return operatorFailure(err)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().StringVar(&picture, "picture", "", "write the PNG of the question with this `id` to standard output")
	cmd.MarkFlagsMutuallyExclusive("json", "picture")
	return cmd
}

func newApproveCommand() *cobra.Command {
	return newAnswerCommand(true, "allow", &cobra.Command{
		Use:   "approve ID",
		Short: "Approve what one question shows",
		Long: `Approve a question that "sallyport questions" lists. If the page has changed since it was
asked, the approval is voided and nothing is let through.

It exits with 0 if the approval is recorded and stands, and with 1 if it lets nothing through:
it was voided, withdrawn or could not be recorded, no such question is open, or its run is
paused. It exits with 3 if no reply came; "sallyport report" then says whether anything left.`,
	})
}

func newDeclineCommand() *cobra.Command {
	return newAnswerCommand(false, "refuse", &cobra.Command{
		Use:   "decline ID",
		Short: "Refuse one held commit",
		Long: `Decline a question that "sallyport questions" lists.

It exits with 0 if the answer was taken, with 1 if no such question is open or it ended
otherwise first, and with 3 if no reply came.`,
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
	return cmd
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

func openQuestions(cmd *cobra.Command) ([]control.Open, error) {
	c, err := liveProcesses(cmd)
	if err != nil {
		return nil, err
	}
	return c.Questions(cmd.Context())
}

func printQuestions(cmd *cobra.Command, open []control.Open, asJSON bool) error {
	if asJSON {
		compact, err := json.Marshal(open)
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", plaintext.JSON(compact))
		}
		return err
	}
	state, err := cmd.Flags().GetString("state-dir")
	if err != nil {
		return err
	}
	text := "No question is open.\n"
	if len(open) > 0 {
		var sheets []string
		for _, q := range open {
			sheets = append(sheets, prompt.Text(q.Question, prompt.Width(os.Stdout))+"Answer with: "+prompt.Commands(q.ID, state)+"\n")
		}
		text = strings.Join(sheets, "\n")
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func findQuestion(cmd *cobra.Command, id string) (control.Open, error) {
	open, err := openQuestions(cmd)
	if err != nil {
		return control.Open{}, err
	}
	at := slices.IndexFunc(open, func(q control.Open) bool { return q.ID == id })
	if at < 0 {
		return control.Open{}, fmt.Errorf("no question %q is open; it may have been answered or have expired. `sallyport questions` lists those that are", plaintext.Line(id, 80))
	}
	return open[at], nil
}

func printPicture(cmd *cobra.Command, id string) error {
	if _, err := unix.IoctlGetTermios(unix.Stdout, unix.TCGETS); err == nil {
		return errors.New("a picture is not printed to a terminal; add `> FILE.png`")
	}
	q, err := findQuestion(cmd, id)
	if err != nil {
		return err
	}
	png, err := q.FetchPicture(cmd.Context())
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
	receipt, err := q.Answer(cmd.Context(), answer)
	if errors.Is(err, control.ErrNoReply) {
		return fmt.Errorf("%w. Your answer may or may not have been taken; `sallyport report %s` says how question %s ended, and what left", err, q.Run, id)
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
