// Package pagewatch holds what the CDP gate's features and a run's guards tell each other.
package pagewatch

import (
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
)

// PageObserver is told what pages hold and what the agent does in them. It decides nothing.
type PageObserver interface {
	// Typing gives text that the agent puts into a tab, and says whether that goes on from the last.
	Typing(tab pagestate.Tab, text string, continues bool)
	// FormsRead gives the latest state of a document's forms.
	FormsRead(forms []dom.FormState)
	// SecretsRead gives what a document's password fields hold, so that it is never shown.
	SecretsRead(document string, values []string)
	// Pressed says that a button was pressed which was not taken for a commit.
	Pressed()
	// Confirmed says that a dry run's page shows a text like "Your order has been placed".
	Confirmed(url, text string)
}
