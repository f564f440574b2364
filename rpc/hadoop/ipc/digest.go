package ipc

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"capstan/proto/hadooppb"
)

// This is DIGEST-MD5 as in RFC 2831, with the quality of protection "auth" alone. A token's
// identifier is the user name and its password the password, both in base64.

const (
	tokenMethod     = "TOKEN"
	digestMechanism = "DIGEST-MD5"
	realm           = "default"
	// digestURI is the offer's protocol, which is empty, and its server id.
	digestURI = "/" + realm
	// firstUse is the count of a nonce. None is used twice.
	firstUse = "00000001"
)

func isTokenDigest(auth *hadooppb.RpcSasl_SaslAuth) bool {
	return auth.GetMethod() == tokenMethod && auth.GetMechanism() == digestMechanism
}

func newNonce() string { return rand.Text() }

// digest is all that both sides hash.
type digest struct{ user, realm, password, nonce, clientNonce, uri string }

func (d digest) clientProof() string { return d.proof("AUTHENTICATE") }
func (d digest) serverProof() string { return d.proof("") }

func (d digest) proof(method string) string {
	hash := func(parts ...string) []byte {
		sum := md5.Sum([]byte(strings.Join(parts, ":")))
		return sum[:]
	}
	session := hex.EncodeToString(hash(string(hash(d.user, d.realm, d.password)), d.nonce, d.clientNonce))
	return hex.EncodeToString(hash(session, d.nonce, firstUse, d.clientNonce, "auth", hex.EncodeToString(hash(method, d.uri))))
}

func sameProof(got, want string) bool {
	return subtle.ConstantTimeCompare([]byte(got), []byte(want)) == 1
}

func challenge(nonce string) []byte {
	return fmt.Appendf(nil, `realm=%s,nonce=%s,qop="auth",charset=utf-8,algorithm=md5-sess`, quote(realm), quote(nonce))
}

// respond answers a challenge. The digest that it returns is for checkServer.
func respond(offer *hadooppb.RpcSasl_SaslAuth, token *hadooppb.Token) ([]byte, digest, error) {
	offered, err := parseDirectives(offer.Challenge)
	if err != nil {
		return nil, digest{}, err
	}
	if qop, named := offered["qop"]; named && !slices.Contains(strings.Split(strings.ReplaceAll(qop, " ", ""), ","), "auth") {
		return nil, digest{}, fmt.Errorf("the server demands the protection %q; set its hadoop.rpc.protection to authentication", qop)
	}
	d := digest{
		user:        base64.StdEncoding.EncodeToString(token.Identifier),
		password:    base64.StdEncoding.EncodeToString(token.Password),
		realm:       offered["realm"],
		nonce:       offered["nonce"],
		clientNonce: newNonce(),
		uri:         offer.GetProtocol() + "/" + offer.GetServerId(),
	}
	return fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth",
		quote(d.user), quote(d.realm), quote(d.nonce), firstUse, quote(d.clientNonce), quote(d.uri), d.clientProof()), d, nil
}

// verifyResponse returns the identifier of the token that the client holds, and the server's proof of knowing it too.
func verifyResponse(response []byte, nonce string, passwordOf func(identifier []byte) ([]byte, error)) (identifier, proof []byte, err error) {
	given, err := parseDirectives(response)
	if err != nil {
		return nil, nil, exceptionf(SaslClass, "%v", err)
	}
	if qop, named := given["qop"]; named && qop != "auth" {
		return nil, nil, exceptionf(SaslClass, "only the protection auth is supported; set hadoop.rpc.protection to authentication")
	}
	if given["nonce"] != nonce || given["nc"] != firstUse || given["realm"] != realm || given["digest-uri"] != digestURI || given["cnonce"] == "" {
		return nil, nil, exceptionf(SaslClass, "the response does not answer this connection's challenge")
	}
	identifier, err = base64.StdEncoding.DecodeString(given["username"])
	if err != nil || len(identifier) == 0 {
		return nil, nil, exceptionf(InvalidTokenClass, "the user name is not a token's identifier in base64")
	}
	password, err := passwordOf(identifier)
	if err != nil {
		return nil, nil, err
	}
	d := digest{given["username"], realm, base64.StdEncoding.EncodeToString(password), nonce, given["cnonce"], digestURI}
	// Anyone could prove to know an empty password.
	if len(password) == 0 || !sameProof(given["response"], d.clientProof()) {
		return nil, nil, exceptionf(SaslClass, "the token's password is wrong; it was not issued by this cluster")
	}
	return identifier, []byte("rspauth=" + d.serverProof()), nil
}

func (d digest) checkServer(proof []byte) error {
	if given, err := parseDirectives(proof); err != nil || !sameProof(given["rspauth"], d.serverProof()) {
		return exceptionf(SaslClass, "the server did not prove that it knows the token's password")
	}
	return nil
}
