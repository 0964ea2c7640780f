package supervisor

import "sallyport/internal/answer/webhook"

// startNotifying tells the policy's webhooks of each question of the run.
func (r *Run) startNotifying() (stop func()) {
	return webhook.Start(webhook.Config{
		Targets: r.webhooks, Queue: r.guards.Arbiter.Queue, Policy: r.Policy.Name, ConsoleURL: r.ConsoleURL,
		Count: r.Counters.Notified, Warn: r.Notices.Warn, Say: r.Notices.Say,
	})
}

// webhookFiles hold the addresses and keys with which an agent could forge a notice.
func (s *Setup) webhookFiles() (files []string) {
	for _, hook := range s.Policy.Notify {
		for _, file := range []string{hook.URLFile, hook.SecretFile} {
			if file != "" {
				files = append(files, file)
			}
		}
	}
	return files
}
