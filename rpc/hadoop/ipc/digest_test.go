package ipc

import (
	"bytes"
	"context"
	"maps"
	"testing"

	"capstan/proto/hadooppb"
)

func offerOf(challenge []byte) *hadooppb.RpcSasl_SaslAuth {
	return &hadooppb.RpcSasl_SaslAuth{ServerId: new(realm), Challenge: challenge}
}

func goodPassword(identifier []byte) ([]byte, error) {
	return knowsGoodToken(context.Background(), identifier)
}

func TestAResponseIsGoodForOneChallengeAndAProofForOneResponse(t *testing.T) {
	response, client, err := respond(offerOf(challenge("first")), goodToken)
	_, proof, err2 := verifyResponse(must(response, err), "first", goodPassword)
	if err := client.checkServer(must(proof, err2)); err != nil {
		t.Error(err)
	}
	_, _, err = verifyResponse(response, "second", goodPassword)
	expectException(t, err, SaslClass, "challenge")
	_, _, err = verifyResponse(bytes.Replace(response, []byte("first"), []byte("second"), 1), "second", goodPassword)
	expectException(t, err, SaslClass, "password is wrong")

	_, later, _ := respond(offerOf(challenge("first")), goodToken)
	for _, forged := range []string{string(proof), "", "rspauth=" + later.clientProof()} {
		expectException(t, later.checkServer([]byte(forged)), SaslClass, "did not prove")
	}
}

func TestStrongerProtectionIsRefusedAndNeverDropped(t *testing.T) {
	if _, _, err := respond(offerOf([]byte(`nonce="n",qop="auth-int,auth-conf"`)), goodToken); err == nil {
		t.Error("the client answered a server that demands wrapping")
	}
	response, _, err := respond(offerOf([]byte(`realm="default",nonce="n",qop="auth-conf, auth"`)), goodToken)
	_, _, err = verifyResponse(append(must(response, err), "-conf"...), "n", goodPassword)
	expectException(t, err, SaslClass, "hadoop.rpc.protection")
}

func TestDirectives(t *testing.T) {
	got, err := parseDirectives([]byte(` A = "x,\"y\\" ,, b=z ,c="",d=e=`))
	if want := map[string]string{"a": `x,"y\`, "b": "z", "c": "", "d": "e="}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{`a`, `a="b`, `a="b\"`, `a="b"c`, `a=1,A=2`, "a=" + string(make([]byte, maxDirectives))} {
		if got, err := parseDirectives([]byte(bad)); err == nil {
			t.Errorf("%.20q gave %q", bad, got)
		}
	}
}
