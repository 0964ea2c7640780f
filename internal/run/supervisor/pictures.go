package supervisor

import (
	"errors"
	"slices"
	"sync"

	"sallyport/audit"
	"sallyport/internal/record/screenshots"
	"sallyport/policy"
)

// pictures is what a run keeps for its replay.
type pictures struct {
	store  *screenshots.Store
	failed sync.Once
}

// actionPictures is nil unless the policy keeps pictures of actions, and then the gates take none.
func (r *Run) actionPictures() func(jpeg []byte) {
	if r.Policy.Record.Pictures != policy.PicturesOfActions {
		return nil
	}
	return func(jpeg []byte) { r.keepPicture(screenshots.Action, jpeg, map[string]any{}) }
}

func (r *Run) keepQuestionPicture(id string, png []byte) {
	if r.Policy.Record.Pictures != policy.NoPictures && !slices.ContainsFunc(r.browsersNow(), (*Instance).Private) {
		r.keepPicture(screenshots.Question, png, map[string]any{"question": id})
	}
}

// keepPicture never fails a run: a replay can do without a picture.
func (r *Run) keepPicture(kind screenshots.Kind, picture []byte, detail map[string]any) {
	name, digest, err := r.pictures.store.Put(kind, picture)
	switch {
	case err == nil:
		detail["name"], detail["sha256"] = name, digest
		r.note(audit.Event{Type: "picture", Detail: detail})
	case errors.Is(err, screenshots.ErrFull):
		of := map[screenshots.Kind]string{screenshots.Action: "actions", screenshots.Question: "questions"}[kind]
		r.note(audit.Event{
			Type: "picture_missing", Reason: string(policy.ReasonLimit),
			Message: "No more pictures of " + of + " are kept: " + err.Error() + ".",
		})
	case !errors.Is(err, screenshots.ErrStillFull):
		r.pictures.failed.Do(func() {
			r.note(audit.Event{Type: "picture_missing", Reason: string(policy.ReasonNotRecorded), Message: "A picture could not be kept: " + err.Error() + "."})
			r.Notices.Warn("a picture could not be kept for the replay: %v", err)
		})
	}
}
