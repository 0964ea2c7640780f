package supervisor

import "sallyport/internal/answer/webhook"

// startNotifying tells the policy's webhooks of each question of the run.
func (r *run) startNotifying() (stop func()) {
	return webhook.Start(webhook.Config{
		Targets: r.webhooks, Queue: r.arbiter.Queue, Policy: r.policy.Name, ConsoleURL: r.ConsoleURL,
		Count: r.counters.Notified, Warn: r.notices.Warn, Say: r.notices.Say,
	})
}

// webhookFiles hold the addresses and keys with which an agent could forge a notice.
func (s *setup) webhookFiles() (files []string) {
	for _, hook := range s.policy.Notify {
		for _, file := range []string{hook.URLFile, hook.SecretFile} {
			if file != "" {
				files = append(files, file)
			}
		}
	}
	return files
}
