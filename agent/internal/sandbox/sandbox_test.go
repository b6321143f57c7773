package sandbox

import "testing"

func TestBlocked(t *testing.T) {
	for output, want := range map[string]bool{
		"touch: cannot touch 'x': Permission denied": true, "npm ERR! code EAI_AGAIN": true,
		"could not write config file .git/config: Device or resource busy": true,
		"--- FAIL: TestSum\n got 3, want 4":                                false, "ModuleNotFoundError: No module named 'x'": false, "": false,
		"FileNotFoundError: [Errno 2]": false, "FAIL ruleagent/agent/internal/sandbox 0.1s": false,
	} {
		if files, network := Blocked(output); (files || network) != want {
			t.Errorf("Blocked(%q) is not %v", output, want)
		}
	}
}
