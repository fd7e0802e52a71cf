;;; The author's Emacs.  -*- lexical-binding: t -*-
(require 'server)
(setq server-name (getenv "AUTHOR_SOCKET")
      inhibit-startup-screen t
      auto-save-default nil
      create-lockfiles nil
      copilot-indent-offset-warning-disable t
      warning-minimum-level :error)
(electric-indent-mode -1)

(defvar author-commands 0)
(defvar author-before nil)
(add-hook 'post-command-hook (lambda () (when this-command (cl-incf author-commands))) 100)

(defun author-reply (form)
  "Write FORM's value in the visible buffer to a file, since emacsclient garbles a long one."
  (let ((reply (json-encode (with-current-buffer (window-buffer) (eval form t))))
        (coding-system-for-write 'utf-8)
        (write-region-inhibit-fsync t))
    (write-region reply nil (concat server-name ".json") nil 'silent)))

(defun author-open (path has-pairs)
  (when buffer-file-name
    (set-buffer-modified-p nil)
    (kill-buffer))
  ;; Other modes indent at a colon or a brace, which the author does not expect.
  (let ((auto-mode-alist '(("\\.el\\'" . emacs-lisp-mode) ("\\.py\\'" . python-mode)))
        (interpreter-mode-alist nil)
        (magic-fallback-mode-alist nil)
        (enable-local-variables nil))
    (find-file path))
  (copilot-mode 1)
  (use-local-map nil)
  (electric-pair-local-mode (if has-pairs 1 -1))
  (setq-local electric-pair-skip-whitespace nil electric-pair-delete-adjacent-pairs nil)
  t)

(defun author-ghost ()
  "The suggestion, or nil while one is awaited."
  (cond ((copilot--overlay-visible) (copilot-current-completion))
        ((or (memq copilot--post-command-timer timer-idle-list)
             (> (jsonrpc-continuation-count copilot--connection) 0))
         nil)
        (t "")))

(defun author-remember ()
  (setq author-before (buffer-string))
  t)

(defun author-restore ()
  (let ((source (generate-new-buffer " before")))
    (with-current-buffer source (insert author-before))
    (replace-buffer-contents source)
    (kill-buffer source)))

(defun author-messages ()
  (with-current-buffer "*Messages*" (buffer-string)))

(server-start)
