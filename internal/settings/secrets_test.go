package settings

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCommandKeepsAllButItsSecrets(t *testing.T) {
	for command, want := range map[string]string{
		"--password=x|--Token|a b|-secret|y|--db-pass|z":                                         "--password=***|--Token|***|-secret|***|--db-pass|***",
		"AWS_SECRET_ACCESS_KEY=a b|train.apiKey=1|PGPASSWORD=-x":                                 "AWS_SECRET_ACCESS_KEY=***|train.apiKey=***|PGPASSWORD=***",
		"https://me:p@ss@host/a@b|--url=s3://b/k?token=abc&part=2":                               "https://me:***@host/a@b|--url=s3://b/k?token=***&part=2",
		"sh|-c|fetch --token abc -v; B_PASSWORD='x y' run":                                       "sh|-c|fetch --token *** -v; B_PASSWORD=*** run",
		"-H|Authorization: Bearer abc|from-the-variable":                                         "-H|Authorization: Bearer ***|***",
		`db://u:ab/c1@h/d|https://ghp_0123456789abcdefghij@h|{"Password": "a b"}`:                `db://u:***@h/d|https://***@h|{"Password": ***}`,
		`sh|-c|run --token=-abc --password=a\&b &`:                                               `sh|-c|run --token=*** --password=*** &`,
		"--two-pass|input.dat|loss_per_token=2.31|--eos-token|2|echo first_token=25ms n_pass=12": "",
		"--max-tokens=9|--password-file|f|--token|--next|bypass=1":                               "",
		"--key|3|http://host:80/a@b|ssh://me@host|true":                                          "",
	} {
		if want == "" {
			want = command
		}
		origin := NewOrigin([]string{"HF_TOKEN=from-the-variable", "USE_TOKEN=true", "PWD=/home/me"}, "/", 1, strings.Split(command, "|"))
		if got := strings.Join(origin.Command, "|"); got != want {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestNoSecretSurvivesInAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 2000 {
		secret := "Zq" + pick("7", "é", "%41", "=", ".*", ":") + "xv9W"
		name := pick("", "db-", "my_") + pick("password", "Token", "SECRET", "api-key", "API_KEY", "passwd")
		form := pick("--"+name+"="+secret, "--"+name+" "+secret, name+"="+secret, name+"='"+secret+" 2'", "ftp://u:"+secret+"@h/")
		text := pick("", "run ", "a=1 --b ") + form + pick("", " -v", " "+form)
		origin := NewOrigin(nil, "/", 1, []string{"sh", "-c", text})
		for _, got := range []string{Secrets(nil).Hide(text), origin.Command[2]} {
			if strings.Contains(got, secret) {
				t.Fatalf("%q gives %q", text, got)
			}
		}
	}
}
