package drive

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/outline"
	"sallyport/policy"
)

const maxListed = 50 // options or candidates that an error names

type option struct {
	Label, Value string
	Disabled     bool
}

// Choose picks an option of a select or of an ARIA listbox, by its label or else by its value.
func (b *Browser) Choose(ctx context.Context, ref, wanted string) error {
	find := func(ctx context.Context) (element, error) { return b.resolve(ctx, ref) }
	return b.act(ctx, fmt.Sprint("choose ", b.identity(ref), " ", wanted), func(ctx context.Context) error {
		e, err := find(ctx)
		if err != nil {
			return err
		}
		var options []option // nil unless it is a select
		if err := e.run(ctx, &options, "options"); err != nil {
			return err
		}
		if options == nil {
			return b.chooseByMouse(ctx, e, wanted)
		}
		var index int
		return b.heldAfter(ctx, func(ctx context.Context) (err error) {
			if e, _, err = b.reach(ctx, find, false); err == nil {
				err = e.run(ctx, &options, "options")
			}
			if err == nil {
				index, err = pick(e, options, wanted)
			}
			return err
		}, func(ctx context.Context) error { return e.change(ctx, "selectedIndex", index) })
	})
}

func (b *Browser) chooseByMouse(ctx context.Context, list element, wanted string) error {
	var state string
	if err := list.run(ctx, &state, "listState"); err != nil {
		return err
	}
	if state == "none" {
		return fmt.Errorf("%s has no options; choose from a select, a listbox or a combobox", list)
	}
	if state == "closed" {
		if err := b.click(ctx, b.tracking(list, b.documents)); err != nil {
			return err
		}
		if err := b.settle(ctx); err != nil {
			return err
		}
	}
	return b.click(ctx, func(ctx context.Context) (element, error) {
		o, _, err := b.readOutline(ctx, 1)
		if err != nil {
			return element{}, err
		}
		var options []option
		var elements []element
		for _, e := range o.Elements() {
			if e.Locator.Role != "option" || e.Frame.ID != list.Frame.ID {
				continue
			}
			var value *string
			if err := list.run(ctx, &value, "optionValue", node(e.Backend)); err != nil {
				return element{}, err
			}
			if value != nil {
				options, elements = append(options, option{e.Locator.Name, *value, e.Disabled}), append(elements, element{e})
			}
		}
		i, err := pick(list, options, wanted)
		if err != nil {
			return element{}, err
		}
		return elements[i], nil
	})
}

// tracking finds an element again, for as long as it stays what it is.
func (b *Browser) tracking(e element, documents map[string]string) finder {
	return func(ctx context.Context) (element, error) {
		return b.confirm(ctx, e.Locator.Name, e.Element, documents)
	}
}

func pick(list element, options []option, wanted string) (int, error) {
	label := strings.Join(strings.Fields(wanted), " ")
	var fitting []int
	for _, fits := range []func(option) bool{
		func(o option) bool { return o.Label == label },
		func(o option) bool { return o.Value == wanted },
		func(o option) bool { return strings.EqualFold(o.Label, label) },
	} {
		for i, o := range options {
			if fits(o) {
				fitting = append(fitting, i)
			}
		}
		if len(fitting) > 0 {
			break
		}
	}
	wanted = plaintext.Line(wanted, maxName)
	switch {
	case len(fitting) == 0:
		offered := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return o.Disabled }) // or hidden
		return 0, fmt.Errorf("%s has no option %q; its options are: %s", list, wanted, listed(offered))
	case len(fitting) > 1:
		var twins []option
		for _, i := range fitting {
			twins = append(twins, options[i])
		}
		return 0, refuse(policy.ReasonAmbiguousElement, "Several options of %s fit %q: %s. Give the value of one.", list, wanted, listed(twins))
	case options[fitting[0]].Disabled:
		return 0, fmt.Errorf("the option %q of %s is disabled", wanted, list)
	}
	return fitting[0], nil
}

// String shows a value only in a short form, since it is text that no person sees.
func (o option) String() string {
	const maxValue = 24
	text := fmt.Sprintf("%q", outline.WithoutInjection(o.Label, maxName))
	if value := outline.WithoutInjection(o.Value, maxValue); value != "" && o.Value != o.Label {
		text += fmt.Sprintf(" (value %q)", value)
	}
	return text
}

func listed[T fmt.Stringer](items []T) string {
	var names []string
	for _, item := range items[:min(len(items), maxListed)] {
		names = append(names, item.String())
	}
	if len(items) > maxListed {
		names = append(names, fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
